//! What a bundle needs of the Tenon that runs it.
//!
//! A reader ignores fields that it does not know, so an older Tenon would skip part of a newer
//! bundle in silence. The writer therefore derives the manifest's `requires` from what the bundle
//! holds, and a reader refuses a name that is not in the tables below.
//!
//! To add a feature, add a row. A name is stored in bundles, so it never changes.

use crate::{AuthMethod, Manifest, Plan, Request, ResponseRules, Shape, Target};

/// Something that a part of a bundle may use, and that the first release of Tenon lacks.
struct Feature<Part> {
    name: &'static str,
    is_used: fn(&Part) -> bool,
}

const IN_PLANS: &[Feature<Plan>] = &[
    Feature {
        name: "scripts",
        is_used: |plan| plan.script.is_some(),
    },
    Feature {
        name: "json-rpc",
        is_used: calls_json_rpc,
    },
    Feature {
        name: "soap",
        is_used: calls_soap,
    },
    Feature {
        name: "identity",
        is_used: |plan| plan.steps.iter().any(|step| step.identity.is_some()),
    },
    Feature {
        name: "list-targets",
        is_used: plan_indexes_a_list,
    },
    Feature {
        name: "tool-timeout",
        is_used: |plan| plan.timeout.is_some(),
    },
    Feature {
        name: "xml-replies",
        is_used: |plan| plan.steps.iter().any(|step| reads_xml(&step.response)),
    },
    Feature {
        name: "excluded-routes",
        is_used: |plan| !plan.excluded_routes.is_empty(),
    },
    Feature {
        name: "loose-validation",
        is_used: |plan| plan.loose_validation,
    },
    Feature {
        name: "parameter-defaults",
        is_used: has_parameter_defaults,
    },
];

const IN_SHAPES: &[Feature<Shape>] = &[Feature {
    name: "sent-as",
    is_used: |shape| shape.sent_as.is_some(),
}];

const IN_MANIFEST: &[Feature<Manifest>] = &[
    Feature {
        name: "extended-logins",
        is_used: |manifest| manifest.auth.iter().any(AuthMethod::is_extended),
    },
    Feature {
        name: "title-case-headers",
        is_used: |manifest| manifest.title_case_headers,
    },
    Feature {
        name: "list-targets",
        is_used: manifest_indexes_a_list,
    },
    Feature {
        name: "xml-replies",
        is_used: |manifest| reads_xml(&manifest.response),
    },
];

/// The features that one tool uses.
pub(crate) fn used_by_plan(plan: &Plan) -> impl Iterator<Item = &'static str> {
    plan.with_used_plans()
        .into_iter()
        .flat_map(|plan| used(IN_PLANS, plan))
}

/// The features that the connector as a whole uses.
pub(crate) fn used_by_manifest(manifest: &Manifest) -> impl Iterator<Item = &'static str> {
    used(IN_MANIFEST, manifest)
}

/// The features that one shape uses.
pub(crate) fn used_by_shape(shape: &Shape) -> impl Iterator<Item = &'static str> {
    used(IN_SHAPES, shape)
}

/// Whether this build has the feature.
pub(crate) fn is_known(name: &str) -> bool {
    IN_PLANS.iter().any(|feature| feature.name == name)
        || IN_SHAPES.iter().any(|feature| feature.name == name)
        || IN_MANIFEST.iter().any(|feature| feature.name == name)
}

fn used<Part>(table: &[Feature<Part>], part: &Part) -> impl Iterator<Item = &'static str> {
    table
        .iter()
        .filter(|feature| (feature.is_used)(part))
        .map(|feature| feature.name)
}

fn calls_json_rpc(plan: &Plan) -> bool {
    plan.steps
        .iter()
        .any(|step| matches!(step.request, Request::JsonRpc(_)))
}

fn calls_soap(plan: &Plan) -> bool {
    plan.steps
        .iter()
        .any(|step| matches!(step.request, Request::Soap(_)))
}

fn has_parameter_defaults(plan: &Plan) -> bool {
    plan.steps.iter().any(|step| {
        let request = step.request.as_http();
        request.parameters.iter().any(|one| one.default.is_some())
    })
}

fn reads_xml(rules: &Option<ResponseRules>) -> bool {
    rules.as_ref().is_some_and(|rules| rules.xml)
}

fn plan_indexes_a_list(plan: &Plan) -> bool {
    let mut targets: Vec<&Target> = plan.reserved.iter().collect();
    for argument in &plan.arguments {
        targets.extend(&argument.to);
    }
    for step in &plan.steps {
        targets.extend(step.assignments.iter().map(|assignment| &assignment.to));
    }
    if let Some(paging) = &plan.paging {
        targets.extend(&paging.param);
    }
    targets.into_iter().any(Target::indexes_a_list)
}

fn manifest_indexes_a_list(manifest: &Manifest) -> bool {
    let mut targets: Vec<&Target> = manifest.fixed.iter().map(|(target, _)| target).collect();
    for method in &manifest.auth {
        targets.extend(method.send.iter().map(|(target, _)| target));
    }
    targets.into_iter().any(Target::indexes_a_list)
}
