//! Follows an expression through shapes, to find the fields that it reads in vain.

use tenon_bundle::{
    Ast, Expr, Field, KeyValuePair, Shape, ShapeId, Shapes, Template, Type, text::suggest,
};

use super::{
    Builder,
    inputs::{Lookup, look_up},
};
use crate::{
    diagnostics::{Code, Trail},
    ir::AddShape,
};

/// What an expression sees. A shape that is absent is unknown, and excuses everything.
#[derive(Default)]
pub struct Scope {
    pub root: Option<ShapeId>,
    /// Objects whose keys the connector itself chose, so that a miss is certain.
    pub closed: Vec<ShapeId>,
}

impl From<Option<ShapeId>> for Scope {
    fn from(root: Option<ShapeId>) -> Self {
        Self {
            root,
            closed: Vec::new(),
        }
    }
}

struct Walk<'w> {
    shapes: &'w mut Vec<Shape>,
    closed: &'w [ShapeId],
    faults: Vec<(Code, String, String)>,
}

impl Builder<'_> {
    /// A scope of named roots, each an object with known keys.
    pub(super) fn scope(&mut self, roots: Vec<(&str, Shape)>) -> Scope {
        let closed_shape = |shape: Shape| Shape {
            extra: tenon_bundle::Extra::Refused,
            ..shape
        };
        let fields: Vec<_> = roots
            .into_iter()
            .map(|(name, shape)| Field {
                name: name.to_owned(),
                shape: self.shapes.add(closed_shape(shape)),
                required: true,
            })
            .collect();
        let mut closed: Vec<_> = fields.iter().map(|field| field.shape).collect();
        let root = self.shapes.add(Shape::object(fields));
        closed.push(root);
        Scope {
            root: Some(root),
            closed,
        }
    }

    /// The shape of the expression's value.
    pub(super) fn infer(&mut self, expr: &Expr, scope: &Scope, at: Trail<'_>) -> Option<ShapeId> {
        self.walk(scope, Some(at), |walk| walk.node(expr.ast(), scope.root))
    }

    /// As [`Self::infer`], but unknown where that would report.
    pub(super) fn infer_quietly(&mut self, expr: &Expr, root: Option<ShapeId>) -> Option<ShapeId> {
        self.walk(&root.into(), None, |walk| {
            walk.node(expr.ast(), root)
                .filter(|_| walk.faults.is_empty())
        })
    }

    pub(super) fn check_template(&mut self, template: &Template, scope: &Scope, at: Trail<'_>) {
        for path in template.paths() {
            self.walk(scope, Some(at), |walk| {
                path.split('.')
                    .try_fold(scope.root?, |shape, key| match key.parse::<usize>() {
                        Ok(_) => walk.item(Some(shape)),
                        Err(_) => walk.field(Some(shape), key),
                    })
            });
        }
    }

    fn walk(
        &mut self,
        scope: &Scope,
        at: Option<Trail<'_>>,
        work: impl FnOnce(&mut Walk<'_>) -> Option<ShapeId>,
    ) -> Option<ShapeId> {
        let mut walk = Walk {
            shapes: self.shapes,
            closed: &scope.closed,
            faults: Vec::new(),
        };
        let found = work(&mut walk);
        let Some(at) = at else { return found };
        let reads_in_vain = !walk.faults.is_empty();
        for (code, message, hint) in walk.faults {
            self.syntax
                .diagnostics
                .push(code.at(at, message).hint(hint));
        }
        // Saying "null" lets `tenon diff` see that a new spec lost the field.
        found.or_else(|| reads_in_vain.then(|| self.shapes.add(Shape::of_type(Type::Null))))
    }
}

impl Walk<'_> {
    fn node(&mut self, node: &Ast, current: Option<ShapeId>) -> Option<ShapeId> {
        match node {
            Ast::Identity { .. } => current,
            Ast::Field { name, .. } => self.field(current, name),
            Ast::Index { .. } => self.item(current),
            Ast::Slice { .. } => current,
            Ast::Subexpr { lhs, rhs, .. } => {
                let left = self.node(lhs, current);
                self.node(rhs, left)
            }
            Ast::Projection { lhs, rhs, .. } => {
                let list = self.node(lhs, current);
                let each = self.node(rhs, self.item(list));
                Some(self.shapes.add(Shape::array(each)))
            }
            Ast::Flatten { node, .. } => {
                let list = self.node(node, current);
                self.item(list)
                    .filter(|item| self.shapes.shape(*item).is(Type::Array))
                    .or(list)
            }
            Ast::Condition {
                predicate, then, ..
            } => {
                self.node(predicate, current);
                self.node(then, current)
            }
            Ast::And { lhs, rhs, .. } | Ast::Or { lhs, rhs, .. } => {
                let (left, right) = (self.node(lhs, current), self.node(rhs, current));
                left.filter(|_| left == right)
            }
            Ast::Comparison { lhs, rhs, .. } => {
                self.visit([&**lhs, rhs], current, Some(Type::Boolean))
            }
            Ast::Not { node, .. } => self.visit([&**node], current, Some(Type::Boolean)),
            Ast::ObjectValues { node, .. } => self.visit([&**node], current, None),
            Ast::MultiList { elements, .. } => self.visit(elements, current, Some(Type::Array)),
            Ast::MultiHash { elements, .. } => {
                let field = |KeyValuePair { key, value }: &KeyValuePair| {
                    let shape = self.node(value, current).unwrap_or(ShapeId::ANYTHING);
                    Field {
                        name: key.clone(),
                        shape,
                        required: false,
                    }
                };
                let fields = elements.iter().map(field).collect();
                Some(self.shapes.add(Shape::object(fields)))
            }
            Ast::Function { name, args, .. } => self.function(name, args, current),
            Ast::Literal { .. } | Ast::Expref { .. } => None,
        }
    }

    fn visit<'n>(
        &mut self,
        nodes: impl IntoIterator<Item = &'n Ast>,
        current: Option<ShapeId>,
        gives: Option<Type>,
    ) -> Option<ShapeId> {
        for node in nodes {
            self.node(node, current);
        }
        gives.map(|kind| self.shapes.add(Shape::of_type(kind)))
    }

    fn function(
        &mut self,
        name: &str,
        arguments: &[Ast],
        current: Option<ShapeId>,
    ) -> Option<ShapeId> {
        let values: Vec<_> = arguments
            .iter()
            .map(|argument| self.node(argument, current))
            .collect();
        let list = values.iter().copied().flatten().next();
        for argument in arguments {
            if let Ast::Expref { ast, .. } = argument {
                self.node(ast, self.item(list));
            }
        }
        match name {
            "sort" | "sort_by" | "reverse" | "not_null" => list,
            "min_by" | "max_by" => self.item(list),
            "length" | "status" => self.visit([], None, Some(Type::Integer)),
            "join" | "to_string" | "quote" | "iso_date" | "header" => {
                self.visit([], None, Some(Type::String))
            }
            _ => None,
        }
    }

    fn item(&self, list: Option<ShapeId>) -> Option<ShapeId> {
        self.shapes.shape(list?).items
    }

    fn field(&mut self, object: Option<ShapeId>, name: &str) -> Option<ShapeId> {
        let object = object?;
        let names = match look_up(self.shapes, object, name) {
            Lookup::Found(shape, _) => return Some(shape),
            Lookup::Unknown => return None,
            Lookup::Missing(names) => names,
        };
        let mut hint = suggest(name, names.iter().map(String::as_str));
        if self.shapes.shape(object).is(Type::Array) {
            hint = format!("this is a list; write `[].{name}` or `[0].{name}`");
        }
        self.faults.push(if self.closed.contains(&object) {
            (
                Code::UnknownRoot,
                format!("there is no `{name}` to read here"),
                hint,
            )
        } else {
            let hint = format!(
                "{hint}{} If the API does send it, add `allow: [unknown-output-field]`",
                if hint.ends_with('?') { "" } else { "." }
            );
            (
                Code::UnknownOutputField,
                format!("the reply's schema has no field `{name}` here"),
                hint,
            )
        });
        None
    }
}
