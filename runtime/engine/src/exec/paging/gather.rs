//! Asks for one page after another, for as long as the walk says, and keeps their rows.

use tenon_bundle::text::folded;

use super::{
    page::{Page, PageText, choose_list, not_a_list},
    pager::{Pager, Position},
    rows::{Memory, Rows},
    signs::Envelope,
    walk::{Turn, Walk},
};
use crate::{
    Answer, Cause, Failure,
    answer::{Data, Evidence, Extent, Head, Notes, Shortfall, json::items_of},
    exec::{
        exchange::{exchange, inside_envelope},
        mapping::mapped,
    },
};

/// How much one call gathers.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub pages: u32,
    pub bytes: usize,
    /// The rows at the start of the first page that an earlier call has shown.
    pub skip: usize,
}

impl Bounds {
    pub const NONE: Self = Self {
        pages: u32::MAX,
        bytes: usize::MAX,
        skip: 0,
    };
}

/// Where a later call goes on.
pub(super) struct Bookmark {
    pub position: Position,
    /// The rows before that page, if they were counted.
    pub seen: Option<u64>,
    /// The rows of that page that have been shown.
    pub skip: usize,
}

/// Why the gathering ended.
pub(super) enum Stop {
    End(Evidence),
    Short(Shortfall),
    /// It has reached its bounds.
    Paused(Bookmark),
}

pub(super) struct Gathered {
    pub rows: Rows,
    pub stop: Stop,
    /// The API's own count, as it last gave it.
    pub total: Option<u64>,
    pub notes: Notes,
    pub head: Head,
    /// What to advise if the rest is out of reach.
    pub mend: String,
}

struct Gathering<'a> {
    walk: Walk<'a>,
    bounds: Bounds,
    memory: Memory,
    /// Where the first page had its rows.
    list: Option<Vec<String>>,
    /// The API has refused a link with the call's filters added.
    takes_links_as_given: bool,
    /// The room ran out inside the page at the walk's position.
    is_full: bool,
    gathered: Gathered,
}

pub(super) async fn gather(walk: Walk<'_>, bounds: Bounds) -> Result<Gathered, Failure> {
    let scope = &walk.pager.execution.scope;
    let mut gathering = Gathering {
        walk,
        bounds,
        memory: Memory::default(),
        list: None,
        takes_links_as_given: false,
        is_full: false,
        gathered: Gathered {
            rows: Rows::default(),
            stop: Stop::End(Evidence::OnePiece),
            total: None,
            notes: Notes::default(),
            head: Head::default(),
            mend: String::new(),
        },
    };
    loop {
        let count = gathering.gathered.rows.count();
        match gathering.next_page().await {
            Ok(Some(stop)) => {
                return Ok(Gathered {
                    stop,
                    ..gathering.gathered
                });
            }
            Ok(None) if gathering.walk.pager.is_thorough => {
                scope.deadline.renew();
                scope.progress.set_items(count as usize);
            }
            Ok(None) => {}
            Err(mut failure) => {
                if count > 0 {
                    failure.message = format!("after {count} items, {failure}");
                }
                return Err(failure);
            }
        }
    }
}

impl Gathering<'_> {
    /// Reads one more page. Nothing, if there is another after it.
    async fn next_page(&mut self) -> Result<Option<Stop>, Failure> {
        let turn = match self.fetch().await {
            Ok(answer) => self.take(answer)?,
            Err(failure)
                if self.walk.is_trying_page_zero()
                    && failure.cause == Cause::ApiRefused
                    && !failure.is_transient =>
            {
                Turn::Ask(Position::Number(1))
            }
            Err(failure) => self.walk.after_a_refusal(&failure).ok_or(failure)?,
        };
        self.bounds.pages = self.bounds.pages.saturating_sub(1);
        Ok(match turn {
            Turn::Ask(position) => {
                self.walk.position = position;
                let seen = self.walk.are_counted.then_some(self.walk.seen);
                let bookmark = Bookmark {
                    position: self.walk.position.clone(),
                    seen,
                    skip: self.bounds.skip,
                };
                (self.bounds.pages == 0 || self.is_full).then_some(Stop::Paused(bookmark))
            }
            Turn::End(evidence) => Some(Stop::End(evidence)),
            Turn::Short(shortfall) => Some(Stop::Short(shortfall)),
        })
    }

    async fn fetch(&mut self) -> Result<Answer, Failure> {
        let execution = self.walk.pager.execution;
        let mut draft = self.walk.pager.draft(&self.walk.position)?;
        if let Position::Link(link) = &self.walk.position
            && let Some(as_given) = &link.as_given
        {
            if !self.takes_links_as_given {
                match exchange(execution, &draft).await {
                    Err(failure) if matches!(failure.status, Some(400 | 422)) => {
                        self.takes_links_as_given = true
                    }
                    other => return other,
                }
            }
            draft.link = Some(as_given.clone());
        }
        exchange(execution, &draft).await
    }

    fn take(&mut self, mut answer: Answer) -> Result<Turn, Failure> {
        let pager = self.walk.pager;
        let step = pager.step().ok_or_else(not_a_list)?;
        self.gathered.notes.merge(std::mem::take(&mut answer.notes));
        self.gathered.head = answer.head.clone();
        if let Extent::Short(shortfall) = answer.extent {
            return Ok(Turn::Short(shortfall));
        }
        let inner = inside_envelope(pager.execution, step, &answer)?;
        let text = PageText::of(pager, &answer, inner.as_ref())?;
        let page = text.page(pager, self.list.as_deref())?;
        if page.rows().is_empty() && self.walk.is_trying_page_zero() {
            return Ok(Turn::Ask(Position::Number(1)));
        }
        if self.list.is_none() {
            refuse_a_record(pager, &page)?;
            self.gathered.mend = pager.mend(&page);
        }
        if page.rows().is_empty() {
            text.vouch_for_no_rows(
                &page,
                self.list.as_deref(),
                step.response
                    .as_ref()
                    .is_some_and(|rules| rules.ok.is_some()),
            )?;
        }
        self.list = self
            .list
            .take()
            .or(page.list.as_ref().map(|list| list.path.clone()));
        self.gathered.total = page
            .signs
            .total
            .map(|total| total.count)
            .filter(|_| !page.rows().is_empty() || (self.walk.are_counted && self.walk.seen == 0))
            .or(self.gathered.total);

        let starts_anew = matches!(self.walk.position, Position::Limit(_))
            || (self.walk.may_be_the_first_again()
                && self.memory.starts_the_last_page(page.rows()));
        if starts_anew {
            (self.memory, self.gathered.rows) = Default::default();
            self.walk.forget_rows();
        }
        let Some(fresh) = self.memory.sift(page.rows()) else {
            return Ok(self.walk.after_a_repeat(&page));
        };
        if self.memory.has_lost_its_id && pager.is_thorough && !self.walk.is_second_reading {
            return Ok(Turn::Short(Shortfall::Changed));
        }
        self.keep(&fresh, &page, &text)?;
        if self.is_full {
            return Ok(Turn::Ask(self.walk.position.clone()));
        }
        Ok(self.walk.after(&page, fresh.len() as u64, &answer.head))
    }

    /// Keeps the new rows, as the tool maps them. It stops at the first that does not fit.
    fn keep(
        &mut self,
        fresh: &[&str],
        page: &Page<'_>,
        text: &PageText<'_>,
    ) -> Result<(), Failure> {
        let pager = self.walk.pager;
        let has_mapping = pager.execution.tool.plan.mapping.is_some();
        if has_mapping && pager.stated().is_none() && !fresh.is_empty() {
            // Without `paginate`, a mapping is for a whole page, and the rows are those of the list that it gives.
            let list = page.list.as_ref().map_or("", |list| list.json);
            let mapped = self.mapped(&text.data().replacen(
                list,
                &format!("[{}]", fresh.join(",")),
                1,
            ))?;
            let lists = Envelope::read(&mapped, &Head::default()).lists;
            let list = choose_list(lists, None, false, &pager.subject())?.ok_or_else(not_a_list)?;
            for row in items_of(list.json) {
                self.gathered.rows.push(row)?;
            }
            return Ok(());
        }
        for (index, row) in fresh
            .iter()
            .enumerate()
            .skip(std::mem::take(&mut self.bounds.skip))
        {
            let mapped = has_mapping.then(|| self.mapped(row)).transpose()?;
            let row = mapped.as_deref().unwrap_or(row);
            let rows = &mut self.gathered.rows;
            if rows.bytes() + row.len() >= self.bounds.bytes && rows.count() > 0 {
                // Rows that were dropped as known are on the page too when it is fetched again.
                self.bounds.skip = index + page.rows().len() - fresh.len();
                self.is_full = true;
                break;
            }
            rows.push(row)?;
        }
        Ok(())
    }

    fn mapped(&mut self, json: &str) -> Result<String, Failure> {
        let value = Data::Raw(json.to_owned()).into_value()?;
        let Gathered { head, notes, .. } = &mut self.gathered;
        Ok(mapped(self.walk.pager.execution, value, head, notes)?.to_string())
    }
}

/// With no argument to page by, the reply may be one record, and its list only a part of it.
fn refuse_a_record(pager: &Pager<'_>, page: &Page<'_>) -> Result<(), Failure> {
    if pager.stated().is_some()
        || pager
            .inferred()
            .is_some_and(|it| it.style.is_some() || !it.size.is_empty())
    {
        return Ok(());
    }
    let name = page.list.as_ref().and_then(|list| list.path.last());
    let is_the_subject = name.is_some_and(|name| pager.subject().contains(&folded(name)));
    if page.is_one_record() && !is_the_subject {
        return Err(not_a_list());
    }
    Ok(())
}
