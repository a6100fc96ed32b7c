//! Pages in four styles, behind one `cursor`.
//!
//! A cursor is `AT`, or `AT~SEEN.SKIP`: where the page is, how many rows came before it, and how
//! many of its own were already shown. A page too big for the budget is fetched again for the
//! rest, so that no row is ever passed over.

use serde_json::{Map, Number, Value, json};
use tenon_bundle::{Expr, PageStyle, Paging, ReplyHead, is_truthy, text::plain};
use url::Url;

use super::{Call, Data};
use crate::{Failure, Reply, request::Inputs, store::Keep};

/// Room for the keys around the items, and the cursor.
const FRAME_BYTES: usize = 120;

#[derive(Clone, Default, PartialEq)]
pub struct Position {
    /// A page number, an offset, the API's cursor, or the id of a kept link. Empty at the start.
    at: String,
    seen: u64,
    skip: usize,
}

impl Position {
    pub fn from(paging: &Paging, arguments: &Map<String, Value>) -> Result<Self, Failure> {
        let cursor = arguments.get("cursor").map(plain).unwrap_or_default();
        let mut position = Self::with_counts(&cursor).unwrap_or_else(|| Self {
            at: cursor.into_owned(),
            ..Self::default()
        });
        if matches!(paging.style, PageStyle::Page | PageStyle::Offset) {
            let number = if position.at.is_empty() {
                Ok(paging.start)
            } else {
                position.at.parse::<u32>().map(u64::from)
            };
            position.at = number.map_err(|_| stale_cursor())?.to_string();
        }
        Ok(position)
    }

    fn with_counts(cursor: &str) -> Option<Self> {
        let (at, counts) = cursor.rsplit_once('~')?;
        let (seen, skip) = counts.split_once('.')?;
        Some(Self {
            at: at.to_owned(),
            seen: seen.parse::<u32>().ok()?.into(),
            skip: skip.parse().ok()?,
        })
    }

    fn cursor(&self) -> String {
        let is_plain = self.seen == 0 && self.skip == 0 && Self::with_counts(&self.at).is_none();
        if is_plain {
            self.at.clone()
        } else {
            format!("{}~{}.{}", self.at, self.seen, self.skip)
        }
    }

    pub fn apply(&self, paging: &Paging, inputs: &mut Inputs) {
        if let Some(target) = paging
            .param
            .as_ref()
            .filter(|_| !self.at.is_empty() && paging.style != PageStyle::Link)
        {
            let number = self.at.parse::<Number>().ok().filter(|_| paging.numeric);
            inputs.set(
                target,
                number.map_or_else(|| self.at.as_str().into(), Value::Number),
            );
        }
    }
}

fn stale_cursor() -> Failure {
    Failure::invalid("`cursor` is not one that this tool gave, or it has expired")
        .hint("Pass the last result's next_cursor, or leave it out to start again.")
}

impl Call<'_> {
    pub(super) async fn gather_pages(
        &mut self,
        paging: &Paging,
        arguments: &Map<String, Value>,
    ) -> Result<Data, Failure> {
        let step = self.first_step()?;
        let mut next = Some(Position::from(paging, arguments)?);
        let (mut items, mut total, mut last_reply) = (Vec::new(), Value::Null, Reply::default());
        let mut room = self
            .engine
            .options
            .max_result_bytes
            .saturating_sub(FRAME_BYTES);
        for _ in 0..paging.max_pages {
            let Some(position) = next.take() else { break };
            let mut inputs = self.inputs(step, arguments, &Map::new())?;
            position.apply(paging, &mut inputs);
            let link = self.kept_link(paging, &position).await?;
            let (data, reply) = self.exchange(step, inputs, link.as_ref()).await?;
            let data = data.into_value()?;
            let read = |key: &str, expr: &Expr| {
                expr.eval(&data, &reply)
                    .map_err(|cause| Failure::mapping(format!("`paginate.{key}`: {cause}")))
            };
            total = paging
                .total
                .as_ref()
                .map(|expr| read("total", expr))
                .transpose()?
                .unwrap_or_default();
            total = plain(&total).parse::<u64>().map_or(total, Value::from);
            let is_first = position == Position::from(paging, &Map::new())?;
            let has_rows = is_first && total.as_u64().is_some_and(|total| total > 0);
            let rows = match read("items", &paging.items)? {
                Value::Array(rows) => rows,
                Value::Null if !data.is_string() && !has_rows => Vec::new(),
                _ => {
                    return Err(Failure::mapping(format!(
                        "`paginate.items` (`{}`) is not a list in this reply",
                        paging.items
                    )));
                }
            };
            let stated_next = paging
                .next
                .as_ref()
                .map(|expr| read("next", expr))
                .transpose()?;

            let count = rows.len();
            for (skip, row) in rows.into_iter().enumerate().skip(position.skip) {
                let row = self.mapped(row, &reply)?;
                let size = row.to_string().len() + 1;
                if size + position.at.len() > room && !items.is_empty() {
                    next = Some(Position {
                        skip,
                        ..position.clone()
                    });
                    break;
                }
                room = room.saturating_sub(size);
                items.push(row);
            }
            last_reply = reply;
            if next.is_some() {
                break;
            }
            next = self
                .after(
                    paging,
                    &position,
                    count,
                    total.as_u64(),
                    stated_next,
                    &last_reply,
                )
                .await?;
        }
        self.rendered(
            json!({"items": items, "total": total, "next_cursor": next.as_ref().map(Position::cursor)}),
            &last_reply,
        )
    }

    /// Where the page after this one is.
    async fn after(
        &self,
        paging: &Paging,
        position: &Position,
        rows: usize,
        total: Option<u64>,
        stated: Option<Value>,
        reply: &Reply,
    ) -> Result<Option<Position>, Failure> {
        if stated.as_ref().is_some_and(|next| !is_truthy(next)) {
            return Ok(None);
        }
        let (rows, number) = (rows as u64, position.at.parse::<u64>().unwrap_or_default());
        let at = |at: String| Position {
            at,
            ..Position::default()
        };
        // Servers that skip the count give a total of 0.
        let total = total.filter(|total| *total >= rows);
        let goes_on = |seen: u64| rows > 0 && total.is_none_or(|total| seen < total);
        Ok(match paging.style {
            PageStyle::Offset => goes_on(number.saturating_sub(paging.start) + rows)
                .then(|| at((number + rows).to_string())),
            PageStyle::Page => {
                // A bare page number comes with no count, so the pages before are taken to be as long.
                let seen = rows
                    + if position.seen == 0 {
                        number.saturating_sub(paging.start) * rows
                    } else {
                        position.seen
                    };
                goes_on(seen).then(|| Position {
                    seen: if total.is_some() { seen } else { 0 },
                    ..at((number + 1).to_string())
                })
            }
            PageStyle::Cursor => {
                let is_further = |next: &Position| {
                    ![position.at.as_str(), "0", "-1"].contains(&next.at.as_str())
                };
                stated
                    .map(|next| at(plain(&next).into_owned()))
                    .filter(is_further)
            }
            PageStyle::Link => match stated
                .map(|next| plain(&next).into_owned())
                .or_else(|| next_in_link_header(&reply.header("link")?))
            {
                Some(target) => self.keep_link(&target).await?.map(at),
                None => None,
            },
        })
    }

    /// The link stays here: a model that could write one could reach any endpoint with the login.
    async fn keep_link(&self, target: &str) -> Result<Option<String>, Failure> {
        let url = self
            .last_url
            .as_ref()
            .and_then(|current| current.join(target).ok());
        let mut url =
            url.ok_or_else(|| Failure::upstream("the link to the next page is not a URL"))?;
        // APIs echo the key into their links; the login adds it again when it is needed.
        let query: Vec<_> = url
            .query()
            .unwrap_or_default()
            .split('&')
            .filter(|pair| !pair.contains("***") && !self.masker.finds(pair.as_bytes()))
            .collect();
        let query = query.join("&");
        url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
        if Some(&url) == self.last_url.as_ref() {
            return Ok(None);
        }
        let id = tenon_profiles::random_id()?;
        self.engine
            .store
            .keep(
                Keep::Link,
                &id,
                Keep::Link.item(&self.link_owner(), url.as_str()),
            )
            .await?;
        Ok(Some(id))
    }

    async fn kept_link(
        &self,
        paging: &Paging,
        position: &Position,
    ) -> Result<Option<Url>, Failure> {
        if paging.style != PageStyle::Link || position.at.is_empty() {
            return Ok(None);
        }
        let kept = self
            .engine
            .store
            .kept(Keep::Link, &position.at)
            .await?
            .filter(|kept| kept.owner == self.link_owner());
        kept.and_then(|kept| kept.text.parse().ok())
            .map(Some)
            .ok_or_else(stale_cursor)
    }

    fn link_owner(&self) -> String {
        json!([self.caller.subject, self.record.connector, self.record.tool]).to_string()
    }
}

/// RFC 8288. A URL may hold commas, so links are told apart by their angle brackets.
fn next_in_link_header(header: &str) -> Option<String> {
    let links = header.split('<').filter_map(|link| link.split_once('>'));
    let is_next = |parameters: &str| {
        let relations = parameters
            .split([';', ','])
            .filter_map(|parameter| parameter.split_once('='))
            .filter(|(key, _)| key.trim().eq_ignore_ascii_case("rel"));
        relations
            .flat_map(|(_, words)| words.split([' ', '"']))
            .any(|word| word.eq_ignore_ascii_case("next"))
    };
    links
        .into_iter()
        .find(|(_, parameters)| is_next(parameters))
        .map(|(url, _)| url.to_owned())
}
