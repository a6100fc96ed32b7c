//! Complex types: their sequences, choices, groups and attributes as one flat list of members.

use std::collections::{HashMap, HashSet};

use tenon_bundle::soap::{Content, Member, Name, TypeId, XML, XmlRole};

use super::{DefinedType, XsdTypes};
use crate::{
    frontends::wsdl::xml::{Element, QName},
    prose::sentences,
};

/// A choice among more than this many elements is not spelled out in each one's description.
const MAX_NAMED_RIVALS: usize = 8;

/// A member, with what a model is told of it.
#[derive(Clone, Default)]
pub struct DeclaredMember {
    pub member: Member,
    pub description: String,
}

impl DeclaredMember {
    /// A member that no declaration names.
    fn implied(key: &str, role: XmlRole, kind: TypeId) -> Self {
        let name = Name {
            namespace: 0,
            local: key.to_owned(),
        };
        Self::from(Member {
            name,
            role,
            kind,
            ..Member::default()
        })
    }

    fn identity(&self) -> (Name, bool) {
        let is_attribute = self.member.role == XmlRole::Attribute;
        (self.member.name.clone(), is_attribute)
    }
}

impl From<Member> for DeclaredMember {
    fn from(member: Member) -> Self {
        Self {
            member,
            ..Self::default()
        }
    }
}

/// Gives an alias to each member whose name an earlier one has.
pub fn with_unique_keys(mut members: Vec<DeclaredMember>) -> Vec<DeclaredMember> {
    let mut uses: HashMap<String, usize> = HashMap::new();
    for declared in &mut members {
        let member = &mut declared.member;
        let count = uses.entry(member.name.local.clone()).or_default();
        *count += 1;
        member.alias = match member.role {
            _ if *count == 1 => None,
            XmlRole::Attribute => Some(format!("{}_attribute", member.name.local)),
            _ => Some(format!("{}_{count}", member.name.local)),
        };
    }
    members
}

impl<'x> XsdTypes<'x> {
    pub(super) fn complex_type(&mut self, node: Element<'x>) -> DefinedType {
        let content = node.child("complexContent").or(node.child("simpleContent"));
        let derivation =
            content.and_then(|content| content.child("extension").or(content.child("restriction")));
        let Some(derivation) = derivation else {
            let mut members = self.particles(node, false);
            if node.is_set("mixed") {
                let string = self.built_in("string");
                members.push(DeclaredMember::implied("value", XmlRole::Text, string));
            }
            self.add_attributes(node, &mut members);
            return DefinedType::object(members);
        };

        let mut inherited = self.inherited(derivation);
        let mut members = std::mem::take(&mut inherited.members);
        match inherited.xml.content {
            Content::Array(item) => {
                let item = self.array_item(derivation).unwrap_or(item);
                return DefinedType::holding(Content::Array(item));
            }
            Content::Text(_) => {
                self.add_attributes(derivation, &mut members);
                if members.is_empty() {
                    return inherited;
                }
                let mut text = DeclaredMember::implied("value", XmlRole::Text, self.add(inherited));
                text.member.required = true;
                members.insert(0, text);
                return DefinedType::object(members);
            }
            Content::Any | Content::Members(_) => {}
        }
        // A restriction states its elements afresh; an extension adds its own after the base's.
        if derivation.tag() == "restriction" {
            members.retain(|kept| matches!(kept.member.role, XmlRole::Attribute | XmlRole::Text));
        }
        members.extend(self.particles(derivation, false));
        self.add_attributes(derivation, &mut members);
        DefinedType {
            base: inherited.base,
            ..DefinedType::object(members)
        }
    }

    /// The type of a SOAP-ENC array's items: `wsdl:arrayType="tns:Line[]"`, or its one element's.
    fn array_item(&mut self, derivation: Element<'x>) -> Option<TypeId> {
        for attribute in derivation.all("attribute") {
            let Some(stated) = attribute.get("arrayType") else {
                continue;
            };
            let name = stated.split('[').next().unwrap_or_default();
            let mut item = self.named(attribute.resolve(name), attribute);
            for _ in stated.matches('[').skip(1) {
                item = self.add(DefinedType::holding(Content::Array(item)));
            }
            return Some(item);
        }
        Some(self.particles(derivation, false).first()?.member.kind)
    }

    /// The elements under `parent`, in order. `in_repeat` says that `parent` may repeat.
    fn particles(&mut self, parent: Element<'x>, in_repeat: bool) -> Vec<DeclaredMember> {
        let mut members = Vec::new();
        for child in parent.children() {
            members.extend(self.particle(child, in_repeat));
        }
        members
    }

    fn particle(&mut self, node: Element<'x>, in_repeat: bool) -> Vec<DeclaredMember> {
        self.expansion += 1;
        let most = node.get("maxOccurs").unwrap_or("1");
        let repeats = in_repeat || most != "1";
        if most == "0" || self.is_too_big() {
            return Vec::new();
        }
        let mut members = match node.tag() {
            "element" => self.element(node, repeats),
            "any" => vec![self.wildcard(node)],
            "sequence" | "all" => self.sequence(node, repeats),
            "choice" => self.choice(node, repeats),
            "group" => self.group(node, repeats),
            _ => Vec::new(),
        };
        if node.get("minOccurs") == Some("0") {
            make_optional(&mut members);
        }
        members
    }

    fn sequence(&mut self, node: Element<'x>, repeats: bool) -> Vec<DeclaredMember> {
        let length = node.children().filter(|child| child.tag() != "annotation");
        if !repeats || length.count() < 2 {
            return self.particles(node, repeats);
        }
        // A list for each element would lose which of them belong together.
        let members = self.particles(node, false);
        let mut group = DeclaredMember::implied("items", XmlRole::Group, self.add_object(members));
        group.member.repeats = true;
        vec![group]
    }

    fn choice(&mut self, node: Element<'x>, repeats: bool) -> Vec<DeclaredMember> {
        let mut branches = Vec::new();
        for child in node.children() {
            branches.push(self.particle(child, repeats));
        }
        branches.retain(|branch| !branch.is_empty());
        if branches.len() == 1 {
            return branches.remove(0);
        }
        let note = if repeats {
            String::new()
        } else {
            rivals_note(&branches)
        };
        let mut members = merged(branches);
        make_optional(&mut members);
        for declared in &mut members {
            declared.description = sentences([declared.description.as_str(), &note]);
        }
        members
    }

    fn group(&mut self, node: Element<'x>, repeats: bool) -> Vec<DeclaredMember> {
        let Some(group) = self.referenced(node, "group") else {
            return vec![self.wildcard(node)];
        };
        if !self.enter(group) {
            return Vec::new();
        }
        let members = self.particles(group, repeats);
        self.in_progress.pop();
        members
    }

    fn wildcard(&mut self, node: Element<'x>) -> DeclaredMember {
        let is_qualified = node.scope().get("elementFormDefault") == Some("qualified");
        let allowed = node.get("namespace").unwrap_or("##any");
        let namespace = match allowed.split_whitespace().next().unwrap_or_default() {
            "##targetNamespace" => node.target_namespace(),
            "##any" if is_qualified => node.target_namespace(),
            "##any" | "##local" | "##other" => "",
            uri => uri,
        };
        let local = "*";
        DeclaredMember::from(Member {
            name: self.name(QName { namespace, local }),
            role: XmlRole::Wildcard,
            ..Member::default()
        })
    }

    /// The element, and those that may stand in for it.
    fn element(&mut self, node: Element<'x>, repeats: bool) -> Vec<DeclaredMember> {
        let mut members = Vec::new();
        if node.get("ref").is_none() {
            let name = local_name(node, "elementFormDefault");
            members.push(self.declaration(node, name));
        } else if let Some(head) = self.referenced(node, "element") {
            for global in self.with_substitutes(head) {
                members.push(self.global_element(global));
            }
        } else {
            // .NET's DataSet refers to `xsd:schema`, and others to schemas that they never import.
            return vec![self.wildcard(node)];
        }
        let is_alone = members.len() == 1;
        self.expansion += members.len();
        for declared in &mut members {
            declared.member.repeats = repeats;
            declared.member.required = is_alone;
        }
        members
    }

    fn with_substitutes(&self, head: Element<'x>) -> Vec<Element<'x>> {
        let mut family = indexmap::IndexSet::from([head]);
        let mut next = 0;
        while let Some(element) = family.get_index(next) {
            let substitutes = self.substitutes.get(element);
            family.extend(substitutes.into_iter().flatten());
            next += 1;
        }
        family.retain(|element| !element.is_set("abstract"));
        family.into_iter().collect()
    }

    pub fn global_element(&mut self, node: Element<'x>) -> DeclaredMember {
        let mut declared = self.declaration(node, node.defined_name());
        if declared.member.kind == TypeId::ANY
            && let Some(head) = self.index.follow(node, "substitutionGroup", "element")
        {
            declared.member.kind = self.type_of(head);
        }
        declared
    }

    /// What an `element` or an `attribute` says of itself.
    fn declaration(&mut self, node: Element<'x>, name: QName<'x>) -> DeclaredMember {
        DeclaredMember {
            member: Member {
                name: self.name(name),
                kind: self.type_of(node),
                nillable: node.is_set("nillable"),
                fixed: node.verbatim("fixed").map(str::to_owned),
                default: node.verbatim("default").map(str::to_owned),
                ..Member::default()
            },
            description: node.documentation(),
        }
    }

    fn type_of(&mut self, node: Element<'x>) -> TypeId {
        if let Some(name) = node.reference("type") {
            return self.named(name, node);
        }
        match node.child("complexType").or(node.child("simpleType")) {
            Some(inline) => self.number(inline),
            None if node.tag() == "attribute" => self.built_in("string"),
            None => TypeId::ANY,
        }
    }

    /// Adds the attributes under `parent`. Each replaces an inherited one of its name.
    fn add_attributes(&mut self, parent: Element<'x>, members: &mut Vec<DeclaredMember>) {
        for group in parent.all("attributeGroup") {
            if let Some(group) = self.referenced(group, "attributeGroup")
                && self.enter(group)
            {
                self.add_attributes(group, members);
                self.in_progress.pop();
            }
        }
        for node in parent.all("attribute") {
            self.expansion += 1;
            let mut declared = match node.reference("ref") {
                None => self.declaration(node, local_name(node, "attributeFormDefault")),
                Some(name) => match self.index.find("attribute", name) {
                    Some(global) if name.namespace != XML => {
                        self.declaration(global, global.defined_name())
                    }
                    // `xml:lang` and its like are text, whether or not their schema is at hand.
                    _ => self.declaration(node, name),
                },
            };
            let member = &mut declared.member;
            member.role = XmlRole::Attribute;
            member.required = node.get("use") == Some("required");
            if let Some(fixed) = node.verbatim("fixed") {
                member.fixed = Some(fixed.to_owned());
            }
            if let Some(default) = node.verbatim("default") {
                member.default = Some(default.to_owned());
            }
            members.retain(|old| old.member.role != member.role || old.member.name != member.name);
            if node.get("use") != Some("prohibited") {
                members.push(declared);
            }
        }
    }

    /// The definition that `ref` names. A missing one is reported, unless it is a standard's own.
    fn referenced(&self, node: Element<'x>, kind: &'static str) -> Option<Element<'x>> {
        let name = node.reference("ref")?;
        let found = self.index.find(kind, name);
        if found.is_none() && ![super::XSD, super::ENCODING].contains(&name.namespace) {
            self.report_unknown(kind, name, node);
        }
        found
    }
}

/// A local declaration is in its schema's namespace only if its `form`, or the default, says so.
fn local_name<'x>(node: Element<'x>, default_form: &str) -> QName<'x> {
    match node.get("form").or(node.scope().get(default_form)) {
        Some("qualified") => node.defined_name(),
        _ => QName {
            namespace: "",
            local: node.name(),
        },
    }
}

fn make_optional(members: &mut [DeclaredMember]) {
    for declared in members {
        declared.member.required = false;
    }
}

/// Each element of a choice once, in an order that suits every branch.
fn merged(branches: Vec<Vec<DeclaredMember>>) -> Vec<DeclaredMember> {
    let mut members: Vec<DeclaredMember> = Vec::new();
    let mut seen = HashSet::new();
    for branch in branches {
        // Read from its end, a branch puts each new element before the ones that follow it.
        let mut position = members.len();
        for declared in branch.into_iter().rev() {
            if declared.member.role == XmlRole::Group || seen.insert(declared.identity()) {
                members.insert(position, declared);
                continue;
            }
            let name = &declared.member.name;
            if let Some(known) = members.iter().position(|old| old.member.name == *name) {
                members[known].member.repeats |= declared.member.repeats;
                position = known;
            }
        }
    }
    members
}

/// `Give only one of: Id, Name + Zip.`
fn rivals_note(branches: &[Vec<DeclaredMember>]) -> String {
    if branches.iter().map(Vec::len).sum::<usize>() > MAX_NAMED_RIVALS {
        return "One of several alternatives.".to_owned();
    }
    let mut options = Vec::new();
    for branch in branches {
        let keys: Vec<_> = branch.iter().map(|each| each.member.key()).collect();
        options.push(keys.join(" + "));
    }
    format!("Give only one of: {}.", options.join(", "))
}
