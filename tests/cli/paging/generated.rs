//! Generated APIs, each a mix of real habits. `all_pages` is right or says so, and a calm API is answered.
//!
//! `TENON_APIS` and `TENON_SEED` choose a longer or another run.

use std::sync::atomic::{AtomicUsize, Ordering};

use fastrand::Rng;

use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    PageFrom(usize),
    Offset,
    Cursor,
    LinkInBody,
    LinkInHeader,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum PastTheEnd {
    Empty,
    NotFound,
    ListLeftOut,
}

/// What happens from the second request on.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Mishap {
    None,
    FailsInside200,
    IgnoresThePosition,
    GainsARow,
}

#[derive(Debug)]
struct Habits {
    rows: usize,
    page_size: usize,
    way: Way,
    position: &'static str,
    list: &'static str,
    total: Option<&'static str>,
    more: Option<&'static str>,
    envelope: Option<&'static str>,
    past_the_end: PastTheEnd,
    mishap: Mishap,
    failure: &'static str,
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

impl Habits {
    fn random(rng: &mut Rng) -> Self {
        use {Mishap::*, PastTheEnd::*, Way::*};
        let way = pick(
            rng,
            &[
                PageFrom(0),
                PageFrom(1),
                Offset,
                Cursor,
                LinkInBody,
                LinkInHeader,
            ],
        );
        let names: &[&str] = match way {
            PageFrom(_) => &["page", "PageIndex", "paging.pageNo", "page[number]"],
            Offset => &["offset", "startAt", "first_record"],
            Cursor | LinkInBody | LinkInHeader => &["cursor", "pageToken", "marker"],
        };
        let page_size = pick(rng, &[5, 10, 20]);
        Self {
            rows: rng.usize(0..4) * page_size + pick(rng, &[0, 0, 1, 4]),
            page_size,
            way,
            position: pick(rng, names),
            list: pick(rng, &["items", "records", "orders", "Content"]),
            total: pick(
                rng,
                &[
                    Option::None,
                    Some("total"),
                    Some("totalCount"),
                    Some("total_entries"),
                ],
            ),
            more: pick(
                rng,
                &[
                    Option::None,
                    Option::None,
                    Some("has_more"),
                    Some("hasNextPage"),
                ],
            ),
            envelope: pick(rng, &[Option::None, Some("data"), Some("result")]),
            past_the_end: pick(rng, &[Empty, Empty, NotFound, ListLeftOut]),
            mishap: pick(
                rng,
                &[
                    None,
                    None,
                    None,
                    FailsInside200,
                    IgnoresThePosition,
                    GainsARow,
                ],
            ),
            failure: pick(
                rng,
                &[
                    r#"{"code": 503, "msg": "busy", "data": []}"#,
                    r#"{"errcode": 42001, "errmsg": "token expired"}"#,
                    r#"{"Success": false}"#,
                    r#"{"blocked": "by the firewall"}"#,
                ],
            ),
        }
    }

    /// `earlier` is how many requests this API has had.
    fn reply(&self, request: &Request, earlier: usize) -> Reply {
        let mishap = if earlier == 0 {
            Mishap::None
        } else {
            self.mishap
        };
        if mishap == Mishap::FailsInside200 {
            return Reply::bytes("application/json", self.failure);
        }
        let query = request.query();
        let asked = query[self.position]
            .as_str()
            .filter(|_| mishap != Mishap::IgnoresThePosition);
        let asked = asked.map(|text| text.trim_start_matches('c').parse::<usize>().unwrap());
        let from = match self.way {
            Way::PageFrom(first) => asked.unwrap_or(first).saturating_sub(first) * self.page_size,
            _ => asked.unwrap_or(0),
        };
        // The newest row comes first, so a new one moves all the others.
        let count = self.rows + usize::from(mishap == Mishap::GainsARow);
        let ids = (1..=count).rev().skip(from).take(self.page_size);
        let rows = Vec::from_iter(ids.map(|id| json!({"id": id, "amount": 10})));
        if rows.is_empty() && from > 0 && self.past_the_end == PastTheEnd::NotFound {
            return Reply::json(json!({"detail": "Invalid page."})).status(404);
        }
        let next = (from + self.page_size < count).then(|| format!("c{}", from + self.page_size));
        let link = next
            .as_ref()
            .map(|next| format!("{}?{}={next}", request.path(), self.position));
        let mut page = json!({});
        if !rows.is_empty() || self.past_the_end != PastTheEnd::ListLeftOut {
            page[self.list] = rows.into();
        }
        for (name, value) in [
            (self.total, json!(count)),
            (self.more, json!(next.is_some())),
            (
                (self.way == Way::Cursor).then_some("nextCursor"),
                json!(next),
            ),
            ((self.way == Way::LinkInBody).then_some("next"), json!(link)),
        ] {
            if let Some(name) = name {
                page[name] = value;
            }
        }
        let reply = Reply::json(
            self.envelope
                .map_or(page.clone(), |name| json!({"code": 0, name: page})),
        );
        match link.filter(|_| self.way == Way::LinkInHeader) {
            Some(link) => reply.header("Link", &format!("<{link}>; rel=\"next\"")),
            None => reply,
        }
    }

    fn operation(&self) -> Value {
        let counts = matches!(self.way, Way::PageFrom(_) | Way::Offset);
        let position = parameter(
            self.position,
            "query",
            if counts { integer() } else { text() },
        );
        json!({"get": {"parameters": [position]}})
    }
}

fn setting(name: &str, usual: usize) -> usize {
    std::env::var(name).map_or(usual, |text| text.parse().unwrap())
}

#[test]
fn a_list_is_right_or_says_so_and_a_calm_api_is_answered() {
    let mut rng = Rng::with_seed(setting("TENON_SEED", 1) as u64);
    let apis =
        (0..setting("TENON_APIS", 250)).map(|_| (Habits::random(&mut rng), AtomicUsize::new(0)));
    let apis = std::sync::Arc::new(Vec::from_iter(apis));
    let served = apis.clone();
    let machine = Machine::with(Api::start(move |request| {
        let number: usize = request.path().split('/').nth(1).unwrap().parse().unwrap();
        let (habits, requests) = &served[number];
        habits.reply(request, requests.fetch_add(1, Ordering::Relaxed))
    }));
    let mut paths = json!({});
    for (number, (habits, _)) in apis.iter().enumerate() {
        paths[format!("/{number}/orders")] = habits.operation();
    }
    machine.add(&spec(paths), "");
    let mut server = machine.serve(&["api", "--tools", "search"]);

    for (number, (habits, _)) in apis.iter().enumerate() {
        let call = json!({"name": format!("get_{number}_orders"), "all_pages": true, "select": "items[].id"});
        let result = server.call("call_read", call);
        if result["isError"] == true || result["content"].to_string().contains("incomplete") {
            assert_ne!(
                habits.mishap,
                Mishap::None,
                "a calm API was refused: {habits:?} {result}"
            );
            continue;
        }
        let mut ids: Vec<usize> = serde_json::from_value(block(&result, 0)).unwrap();
        // A row that came during the walk may be in the list or not.
        ids.retain(|id| *id <= habits.rows);
        assert_eq!(ids, Vec::from_iter((1..=habits.rows).rev()), "{habits:?}");
    }
}
