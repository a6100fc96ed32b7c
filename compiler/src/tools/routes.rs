//! The withheld routes that a tool's filled path could reach.
//!
//! `GET /users/{id}` with the id `export` is `GET /users/export`, and the server takes the more
//! literal route. The runtime refuses such a call, but of operations that are not served it knows
//! only those that the tool's plan lists.

use std::collections::HashSet;

use indexmap::IndexMap;
use tenon_bundle::{Effect, HttpRequest, Location, OperationLabel, Request, Step, route};

use crate::ir::Operation;

/// The routes that no tool serves, as a tree of path segments under each method.
pub struct WithheldRoutes {
    /// The root comes first.
    nodes: Vec<RouteNode>,
}

#[derive(Default)]
struct RouteNode {
    /// By the segment's text, in lower case.
    literals: IndexMap<String, usize>,
    /// By the segment's skeleton, such as `{}.json`.
    patterns: IndexMap<String, usize>,
    routes: Vec<WithheldRoute>,
}

struct WithheldRoute {
    label: OperationLabel,
    effect: Effect,
    is_excluded: bool,
}

/// How far one way through the tree has come.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct TreeStep {
    node: usize,
    /// The index of the tool's next segment.
    segment: usize,
    /// A variable of the tool has met more literal text, so that a server would prefer this way.
    is_preferred: bool,
}

/// One segment of a tool's path.
struct PathSegment {
    skeleton: String,
    /// Its value may hold slashes.
    spans_several: bool,
}

impl Default for WithheldRoutes {
    fn default() -> Self {
        Self {
            nodes: vec![RouteNode::default()],
        }
    }
}

impl WithheldRoutes {
    /// A route that is not excluded, but only never mentioned, counts where it has a higher effect.
    pub fn add(&mut self, operation: &Operation, is_excluded: bool) {
        let Request::Http(request) = &operation.request else {
            return;
        };
        let mut node = 0;
        for PathSegment { skeleton, .. } in segments(request) {
            let unused = self.nodes.len();
            let children = if skeleton.contains("{}") {
                &mut self.nodes[node].patterns
            } else {
                &mut self.nodes[node].literals
            };
            node = *children.entry(skeleton).or_insert(unused);
            if node == unused {
                self.nodes.push(RouteNode::default());
            }
        }
        self.nodes[node].routes.push(WithheldRoute {
            label: format!("{} {}", request.method, request.path)
                .as_str()
                .into(),
            effect: operation.effect,
            is_excluded,
        });
    }

    /// The label of each withheld route that some value could turn one of `steps` into.
    pub fn reached_by<'s>(&self, steps: impl Iterator<Item = &'s Step>) -> Vec<OperationLabel> {
        let mut labels = Vec::new();
        for step in steps {
            let Request::Http(request) = &step.request else {
                continue;
            };
            if self.nodes.len() == 1 || !request.path.contains('{') {
                continue;
            }
            for route in self.more_literal_than(&segments(request)) {
                if route.is_excluded || route.effect > step.effect {
                    labels.push(route.label.clone());
                }
            }
        }
        labels.sort();
        labels.dedup();
        labels
    }

    fn more_literal_than(&self, segments: &[PathSegment]) -> Vec<&WithheldRoute> {
        let mut routes = Vec::new();
        let mut seen = HashSet::new();
        let mut pending = vec![TreeStep {
            node: 0,
            segment: 0,
            is_preferred: false,
        }];
        while let Some(progress) = pending.pop() {
            if !seen.insert(progress) {
                continue;
            }
            let node = &self.nodes[progress.node];
            match segments.get(progress.segment) {
                Some(segment) => node.advance(progress, segment, &mut pending),
                None if progress.is_preferred => routes.extend(&node.routes),
                None => {}
            }
        }
        routes
    }
}

impl RouteNode {
    /// Adds each way on from this node that `segment` could take.
    fn advance(&self, from: TreeStep, segment: &PathSegment, pending: &mut Vec<TreeStep>) {
        let to = |node: usize, is_preferred: bool| TreeStep {
            node,
            segment: from.segment + 1,
            is_preferred,
        };
        if !segment.skeleton.contains("{}") {
            if let Some(&child) = self.literals.get(&segment.skeleton) {
                pending.push(to(child, from.is_preferred));
            }
            if from.is_preferred {
                pending.extend(self.patterns.values().map(|&child| to(child, true)));
            }
            return;
        }
        for (other, &child) in self.literals.iter().chain(&self.patterns) {
            let is_narrower =
                route::literal_length(other) > route::literal_length(&segment.skeleton);
            let is_preferred = from.is_preferred || is_narrower;
            if is_preferred || *other == segment.skeleton {
                pending.push(to(child, is_preferred));
            }
            if segment.spans_several {
                pending.push(TreeStep {
                    segment: from.segment,
                    ..to(child, true)
                });
            }
        }
    }
}

/// The method, then each segment of the path.
fn segments(request: &HttpRequest) -> Vec<PathSegment> {
    let texts = std::iter::once(request.method.as_str()).chain(route::segments(&request.path));
    let segment = |text: &str| PathSegment {
        skeleton: route::skeleton(text).to_lowercase(),
        spans_several: route::variables(text).any(|name| may_hold_slashes(request, name)),
    };
    texts.map(segment).collect()
}

fn may_hold_slashes(request: &HttpRequest, variable: &str) -> bool {
    request.parameters.iter().any(|parameter| {
        parameter.location == Location::Path
            && parameter.name == variable
            && parameter.allow_reserved
    })
}
