//! Follows an expression through shapes, to find the fields that it reads in vain.

use tenon_bundle::{
    Ast, Expr, Extra, Field, KeyValuePair, Shape, ShapeId, Shapes, Template, Type, text::suggest,
};

use super::{
    ToolBuilder,
    inputs::{KeyLookup, look_up},
};
use crate::{
    diagnostics::{Code, Diagnostic, Place, Trail},
    ir::AddShape,
    prose::sentences,
};

/// What an expression sees. A shape that is absent is unknown, and excuses everything.
#[derive(Default)]
pub struct ShapeScope {
    pub root: Option<ShapeId>,
    /// Objects whose keys the connector itself chose, so that a miss is certain.
    pub closed: Vec<ShapeId>,
}

impl From<Option<ShapeId>> for ShapeScope {
    fn from(root: Option<ShapeId>) -> Self {
        Self {
            root,
            closed: Vec::new(),
        }
    }
}

struct ExprWalk<'w> {
    shapes: &'w mut Vec<Shape>,
    closed: &'w [ShapeId],
    /// Each is given its place once the walk is over.
    faults: Vec<Diagnostic>,
}

impl ToolBuilder<'_> {
    /// A scope of named roots, each an object with known keys.
    pub(super) fn scope(&mut self, roots: Vec<(&str, Shape)>) -> ShapeScope {
        let mut fields = Vec::new();
        let mut closed = Vec::new();
        for (name, mut shape) in roots {
            shape.extra = Extra::Refused;
            let shape = self.shapes.add(shape);
            closed.push(shape);
            fields.push(Field {
                required: true,
                ..Field::optional(name, shape)
            });
        }
        let root = self.shapes.add(Shape::object(fields));
        closed.push(root);
        ShapeScope {
            root: Some(root),
            closed,
        }
    }

    /// The shape of the expression's value.
    pub(super) fn infer(
        &mut self,
        expr: &Expr,
        scope: &ShapeScope,
        at: Trail<'_>,
    ) -> Option<ShapeId> {
        let mut walk = ExprWalk::new(self.shapes, scope);
        let found = walk.node(expr.ast(), scope.root);
        let faults = walk.faults;
        if faults.is_empty() {
            return found;
        }
        self.report_all(faults, at);
        // Saying "null" lets `tenon diff` see that a new spec lost the field.
        Some(found.unwrap_or(self.shapes.add(Shape::of_type(Type::Null))))
    }

    /// As [`Self::infer`], but unknown where that would report.
    pub(super) fn infer_quietly(&mut self, expr: &Expr, root: Option<ShapeId>) -> Option<ShapeId> {
        let scope = ShapeScope::from(root);
        let mut walk = ExprWalk::new(self.shapes, &scope);
        let found = walk.node(expr.ast(), root);
        if walk.faults.is_empty() { found } else { None }
    }

    /// Reports each path of the template that leads nowhere.
    pub(super) fn check_template(
        &mut self,
        template: &Template,
        scope: &ShapeScope,
        at: Trail<'_>,
    ) {
        let mut walk = ExprWalk::new(self.shapes, scope);
        for path in template.paths() {
            let mut shape = scope.root;
            for key in path.split('.') {
                shape = match key.parse::<usize>() {
                    Ok(_) => walk.item(shape),
                    Err(_) => walk.field(shape, key),
                };
            }
        }
        let faults = walk.faults;
        self.report_all(faults, at);
    }

    fn report_all(&self, faults: Vec<Diagnostic>, at: Trail<'_>) {
        for fault in faults {
            self.report(fault.code, at, fault.message, fault.hint);
        }
    }
}

impl<'w> ExprWalk<'w> {
    fn new(shapes: &'w mut Vec<Shape>, scope: &'w ShapeScope) -> Self {
        Self {
            shapes,
            closed: &scope.closed,
            faults: Vec::new(),
        }
    }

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
                match self.item(list) {
                    Some(item) if self.shapes.shape(item).is(Type::Array) => Some(item),
                    _ => list,
                }
            }
            Ast::Condition {
                predicate, then, ..
            } => {
                self.node(predicate, current);
                self.node(then, current)
            }
            Ast::And { lhs, rhs, .. } | Ast::Or { lhs, rhs, .. } => {
                let left = self.node(lhs, current);
                let right = self.node(rhs, current);
                if left == right { left } else { None }
            }
            Ast::Comparison { lhs, rhs, .. } => {
                self.visit([&**lhs, rhs], current, Some(Type::Boolean))
            }
            Ast::Not { node, .. } => self.visit([&**node], current, Some(Type::Boolean)),
            Ast::ObjectValues { node, .. } => self.visit([&**node], current, None),
            Ast::MultiList { elements, .. } => self.visit(elements, current, Some(Type::Array)),
            Ast::MultiHash { elements, .. } => {
                let mut fields = Vec::new();
                for KeyValuePair { key, value } in elements {
                    let shape = self.node(value, current).unwrap_or(ShapeId::ANYTHING);
                    fields.push(Field::optional(key, shape));
                }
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
        Some(self.shapes.add(Shape::of_type(gives?)))
    }

    fn function(
        &mut self,
        name: &str,
        arguments: &[Ast],
        current: Option<ShapeId>,
    ) -> Option<ShapeId> {
        let mut list = None;
        for argument in arguments {
            let value = self.node(argument, current);
            list = list.or(value);
        }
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
            KeyLookup::Found(shape, _) => return Some(shape),
            KeyLookup::Unknown => return None,
            KeyLookup::Missing(names) => names,
        };
        let mut hint = suggest(name, names.iter().map(String::as_str));
        if self.shapes.shape(object).is(Type::Array) {
            hint = format!("this is a list; write `[].{name}` or `[0].{name}`");
        }
        let fault = if self.closed.contains(&object) {
            Code::UnknownRoot.at(Place::Nowhere, format!("there is no `{name}` to read here"))
        } else {
            hint = sentences([
                &hint,
                "If the API does send it, add `allow: [unknown-output-field]`",
            ]);
            let message = format!("the reply's schema has no field `{name}` here");
            Code::UnknownOutputField.at(Place::Nowhere, message)
        };
        self.faults.push(fault.hint(hint));
        None
    }
}
