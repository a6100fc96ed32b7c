//! Gathers the pages of a tool that has `paginate`.

use serde_json::{Value, json};
use tenon_bundle::{Expr, PageStyle, Paging, is_truthy, text::plain};

use super::{
    cursor::{PageFacts, Position, stale_cursor},
    link,
    rows::{Rows, items_of, repeats_a_page, shortfall},
    signs::whole_number,
};
use crate::{
    Failure, Reply,
    exec::{
        Arguments, Execution, Outcome, Pages,
        answer::{Answer, merge_notes},
        exchange::exchange,
        mapping::{mapped, rendered},
        prepare::Draft,
    },
    reply::{Data, Notes},
    store::Keep,
};

/// Room for the keys around the items, and the cursor.
const FRAME_BYTES: usize = 120;

/// The request for the page that the arguments' cursor names.
pub(in crate::exec) async fn first_draft<'a>(
    execution: &Execution<'a>,
    paging: &Paging,
    arguments: &Arguments,
) -> Result<Draft<'a>, Failure> {
    let position = given_position(paging, arguments)?;
    draft_at(execution, paging, arguments, &position).await
}

fn given_position(paging: &Paging, arguments: &Arguments) -> Result<Position, Failure> {
    let cursor = arguments.get("cursor").map(plain).unwrap_or_default();
    Position::parse(paging, &cursor)
}

async fn draft_at<'a>(
    execution: &Execution<'a>,
    paging: &Paging,
    arguments: &Arguments,
    position: &Position,
) -> Result<Draft<'a>, Failure> {
    let mut draft = Draft::first(execution, arguments)?;
    position.apply(paging, &mut draft.inputs);
    if paging.style == PageStyle::Link && !position.at.is_empty() {
        let kept = execution.store.kept(Keep::Link, &position.at).await?;
        let kept = kept.filter(|kept| kept.owner == link_owner(execution));
        let link = kept.and_then(|kept| kept.text.parse().ok());
        draft.link = Some(link.ok_or_else(stale_cursor)?);
    }
    Ok(draft)
}

pub(in crate::exec) async fn gather(
    execution: &Execution<'_>,
    paging: &Paging,
    arguments: &Arguments,
    pages: Pages,
) -> Result<Outcome, Failure> {
    let start = Position::parse(paging, "")?;
    let has_template = execution.tool.plan.template.is_some();
    let mut gathering = Gathering {
        execution,
        paging,
        rows: Rows::default(),
        room: match pages {
            Pages::Fitting(bytes) if !has_template => bytes.saturating_sub(FRAME_BYTES),
            _ => usize::MAX,
        },
        total: Value::Null,
        notes: Notes::new(),
        head: Reply::default(),
    };
    let mut position = match pages {
        Pages::All => start.clone(),
        _ => given_position(paging, arguments)?,
    };
    let mut pages_read = 0;
    let next = loop {
        let draft = draft_at(execution, paging, arguments, &position).await?;
        let page = exchange(execution, &draft).await?;
        pages_read += 1;
        let size = paging.size.as_ref().and_then(|size| draft.inputs.get(size));
        let asked = Asked {
            position: &position,
            is_first: position == start,
            size: size.and_then(whole_number),
        };
        let next = gathering.take(page, asked).await?;
        match next {
            Next::Page(further) if pages == Pages::All || pages_read < paging.max_pages => {
                position = further;
            }
            other => break other,
        }
        if pages == Pages::All {
            execution.deadline.renew();
            execution.progress.set_items(gathering.rows.count());
        }
    };
    if pages == Pages::All {
        return gathering.into_every_row(&next);
    }
    gathering.into_page(next, pages).await
}

/// What a page's request asked for.
struct Asked<'a> {
    position: &'a Position,
    is_first: bool,
    size: Option<u64>,
}

/// What comes after a page.
enum Next {
    Page(Position),
    /// The rest of the same page, which did not fit.
    Rest(Position),
    End,
    /// The page was one that had come before.
    Repeat,
}

struct Gathering<'a> {
    execution: &'a Execution<'a>,
    paging: &'a Paging,
    rows: Rows,
    /// The bytes that the rows may take.
    room: usize,
    total: Value,
    notes: Notes,
    head: Reply,
}

impl Gathering<'_> {
    async fn take(&mut self, mut page: Answer, asked: Asked<'_>) -> Result<Next, Failure> {
        let position = asked.position;
        merge_notes(&mut self.notes, std::mem::take(&mut page.notes));
        self.head = page.head.clone();
        if let Some(expr) = &self.paging.total {
            let total = evaluate(&page, "total", expr)?;
            self.total = plain(&total).parse::<u64>().map_or(total, Value::from);
        }
        let list = self.list_in(&page, asked.is_first)?;
        let rows = items_of(&list).ok_or_else(|| self.not_a_list())?;
        if self.rows.has_seen(&rows) {
            return Ok(Next::Repeat);
        }
        for (skip, row) in rows.iter().enumerate().skip(position.skip) {
            let row = self.mapped_row(row)?;
            let needed = self.rows.bytes() + row.len() + position.at.len() + ",,".len();
            if needed > self.room && self.rows.count() > 0 {
                let rest = Position {
                    skip,
                    ..position.clone()
                };
                return Ok(Next::Rest(rest));
            }
            self.rows.push(&row)?;
        }
        if asked.size.is_some_and(|size| (rows.len() as u64) < size) {
            return Ok(Next::End);
        }
        let mut facts = PageFacts {
            rows: rows.len() as u64,
            total: self.total.as_u64(),
            next: None,
        };
        if let Some(expr) = &self.paging.next {
            facts.next = Some(evaluate(&page, "next", expr)?);
        }
        let further = match self.paging.style {
            PageStyle::Link => self.keep_next_link(&page, facts.next).await?,
            _ => position.after(self.paging, &facts),
        };
        Ok(further.map_or(Next::End, Next::Page))
    }

    /// The page's list as JSON text. Many APIs leave it out when it is empty.
    fn list_in(&self, page: &Answer, is_first: bool) -> Result<String, Failure> {
        let list = page.data.pick(&self.paging.items, &page.head);
        let list = list.map_err(|cause| Failure::mapping(format!("`paginate.items`: {cause}")))?;
        let mut list = list.into_json_text()?;
        let mut rules = self
            .execution
            .tool
            .plan
            .steps
            .iter()
            .flat_map(|step| &step.response);
        // Without a schema, XML cannot say that one element, or none, is a list.
        if rules.any(|rules| rules.xml) {
            list = match list.as_str() {
                "null" | "[null]" => "null".to_owned(),
                one if !one.starts_with('[') => format!("[{one}]"),
                _ => list,
            };
        }
        let must_have_rows = is_first && self.total.as_u64().is_some_and(|total| total > 0);
        if list == "null" && !must_have_rows && !matches!(page.data, Data::Text(_)) {
            return Ok("[]".to_owned());
        }
        Ok(list)
    }

    fn not_a_list(&self) -> Failure {
        let items = &self.paging.items;
        Failure::mapping(format!(
            "`paginate.items` (`{items}`) is not a list in this reply"
        ))
    }

    fn mapped_row<'r>(&self, row: &'r str) -> Result<std::borrow::Cow<'r, str>, Failure> {
        if self.execution.tool.plan.mapping.is_none() {
            return Ok(row.into());
        }
        let value = Data::Raw(row.to_owned()).into_value()?;
        Ok(mapped(self.execution, value, &self.head)?
            .to_string()
            .into())
    }

    /// The link stays here: a model that could write one could reach any endpoint with the login.
    async fn keep_next_link(
        &self,
        page: &Answer,
        stated: Option<Value>,
    ) -> Result<Option<Position>, Failure> {
        let target = match stated {
            Some(stated) => is_truthy(&stated).then(|| plain(&stated).into_owned()),
            None => link::in_header(&page.head, "next"),
        };
        let Some(target) = target else {
            return Ok(None);
        };
        let Some(url) = link::resolve(self.execution, page, &target)? else {
            return Ok(None);
        };
        let id = tenon_profiles::random_id()?;
        let item = Keep::Link.item(&link_owner(self.execution), url.as_str());
        self.execution.store.keep(Keep::Link, &id, item).await?;
        Ok(Some(Position::at(id)))
    }

    fn into_every_row(mut self, last: &Next) -> Result<Outcome, Failure> {
        let count = self.rows.count();
        if matches!(last, Next::Repeat) {
            return Err(Failure::upstream(repeats_a_page(count))
                .hint("Tell the user: the tool's `paginate` needs mending."));
        }
        let total = self.total.as_u64().unwrap_or(0).max(count as u64);
        if let Some(warning) = shortfall(count, total) {
            self.notes.insert("incomplete".into(), warning.into());
        }
        Ok(Outcome {
            data: Data::Raw(self.rows.into_json(&[("total", &total.into())])),
            notes: self.notes,
            head: self.head,
        })
    }

    async fn into_page(mut self, next: Next, pages: Pages) -> Result<Outcome, Failure> {
        let count = self.rows.count();
        let cursor = match next {
            Next::Page(position) | Next::Rest(position) => position.cursor().into(),
            Next::End => Value::Null,
            Next::Repeat => {
                self.notes
                    .insert("incomplete".into(), repeats_a_page(count).into());
                Value::Null
            }
        };
        let has_template = self.execution.tool.plan.template.is_some();
        // A template or a `select` may leave out the keys that say that there is more.
        if !cursor.is_null() && (has_template || pages == Pages::Gathered) {
            let next = json!({"cursor": cursor});
            let hint = "This covers only some pages. For the next, call again with `next` added to the arguments.";
            let page = json!({"shown": count, "total": self.total, "next": next, "hint": hint});
            self.notes.insert("page".into(), page);
        }
        let others = [("total", &self.total), ("next_cursor", &cursor)];
        let mut data = Data::Raw(self.rows.into_json(&others));
        if has_template {
            data = rendered(self.execution, data.into_value()?, &self.head).await?;
        }
        Ok(Outcome {
            data,
            notes: self.notes,
            head: self.head,
        })
    }
}

fn evaluate(page: &Answer, key: &str, expr: &Expr) -> Result<Value, Failure> {
    let value = page.data.eval(expr, &page.head);
    value.map_err(|cause| Failure::mapping(format!("`paginate.{key}`: {cause}")))
}

fn link_owner(execution: &Execution<'_>) -> String {
    let tool = &execution.tool.entry.name;
    json!([execution.subject, execution.connector.name(), tool]).to_string()
}
