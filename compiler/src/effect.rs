//! What an operation does, as far as its method and its words give it away.

use indexmap::IndexMap;
use tenon_bundle::{Effect, Entry, text::is_among};

use crate::names::snake_case;

const READING: &str = "get gets list lists read reads find finds search query fetch retrieve retrieves return \
    returns check checks show shows describe count preview can is view export download lookup select";
const DESTRUCTIVE: &str =
    "delete deletes del remove removes destroy purge erase wipe truncate drop clear";
const WRITING: &str = "create creates add adds insert update updates edit modify save set sets reset cancel \
    cancels submit approve reject send sends resend enable disable activate deactivate revoke logout \
    restart reboot shutdown stop execute publish unpublish unlock bind unbind unsubscribe \
    abort aborts kill kills terminate terminates suspend unsuspend reactivate toggle toggles flush prune \
    expunge evict invalidate rebuild reindex regenerate recalculate recompute requeue rerun resubmit \
    rollback undo undelete unarchive unassign unlink unpause unblock unban unfollow uninstall \
    deregister unregister disconnect detach dismiss acknowledge decline signout logoff upsert";
/// Verbs that are as often nouns or adjectives. They count only where no word says "read".
const AMBIGUOUS: &str = "restore sync move paste copy complete confirm finish import upload assign rename \
    pause resume run start starts trigger triggers launch invoke retry reload refresh renew rotate close \
    reopen lock archive cleanup migrate install deploy subscribe register attach accept pay void revert \
    clone duplicate mark notify cron refund withdraw recharge ship ban invite generate change quit";
/// Nouns that end the path of a POST which only asks a question.
const QUERY_ENDINGS: &str =
    "filter paginate page history exists aggregate stats statistics info detail details";

/// Chinese puts its verbs anywhere in a summary. The first list that has one of its words decides.
const CHINESE: [(&str, Effect); 3] = [
    (
        "查 获 列表 详情 统计 导出 下载 分页 是否 记录 预览",
        Effect::Read,
    ),
    ("删除 清空 清除 移除", Effect::Destructive),
    (
        "新增 添加 创建 修改 编辑 更新 保存 提交 取消 审核 确认 重置 还原 同步 启用 禁用 导入 发送 执行 启动 停止 终止 暂停 重启 撤销 作废 注销 退出",
        Effect::Write,
    ),
];

/// The method's effect, raised if the words say more. They never lower it.
pub fn effect(id: Option<&str>, method: &str, path: &str) -> Effect {
    described_effect(id, method, path, "")
}

/// As [`effect`], with the summary as a last resort.
pub fn described_effect(id: Option<&str>, method: &str, path: &str, summary: &str) -> Effect {
    let by_method = match method {
        "GET" | "HEAD" | "OPTIONS" | "TRACE" | "QUERY" => Effect::Read,
        "DELETE" => return Effect::Destructive,
        _ => Effect::Write,
    };
    let words = OperationWords::of(id.unwrap_or_default(), path, summary);
    let by_words = words
        .first_verb()
        .or(words.verb_before())
        .or(chinese_verb(summary))
        .or(words.ambiguous_verb());
    // `/App/Delete` deletes whatever it is called.
    let by_route = verb(&words.last_segment);
    let mut effect = by_method.max(by_words.max(by_route).unwrap_or(by_method));
    // A bare `/cron` is the address that a scheduler calls to run the jobs.
    if path
        .trim_end_matches(".php")
        .replace("/wp-", "/")
        .ends_with("/cron")
        && !words.all().any(|word| word == "list")
    {
        effect = effect.max(Effect::Write);
    }
    effect
}

/// The effect of a remote procedure. Only a person says that one merely reads.
pub fn rpc_effect(method: &str) -> Effect {
    let action = method.rsplit(['.', '/', ':']).next().unwrap_or_default();
    // A variable there can name any method at all. `unlink` is Odoo's word for deleting.
    if action.contains('{') || action == "unlink" {
        return Effect::Destructive;
    }
    named_effect(action).max(Effect::Write)
}

/// What the first verb in a name says. With none, the name says nothing beyond a read.
pub fn named_effect(name: &str) -> Effect {
    let first = snake_case(name).split('_').find_map(verb);
    first.unwrap_or(Effect::Read)
}

/// Globs for `effects: {read: ...}` over the POSTs whose words say that they only read.
///
/// They are a proposal for a person to check, and are never applied without one.
pub fn likely_reads(tools: &[Entry]) -> Vec<String> {
    let mut by_ending: IndexMap<&str, Vec<&Entry>> = IndexMap::new();
    for tool in tools {
        if let Some(path) = tool.operation.strip_prefix("POST /") {
            let ending = path.rsplit('/').next().unwrap_or_default();
            by_ending.entry(ending).or_default().push(tool);
        }
    }
    let mut globs = Vec::new();
    // A SOAP operation or a gRPC method is known by its name alone.
    for tool in tools {
        if !tool.operation.contains(' ') && looks_like_a_read(tool) {
            globs.push(tool.operation.clone());
        }
    }
    for (ending, posts) in by_ending {
        let reads: Vec<_> = posts
            .iter()
            .filter(|post| looks_like_a_read(post))
            .collect();
        let is_plain = ending.starts_with(char::is_alphabetic);
        if is_plain && reads.len() > 1 && reads.len() == posts.len() {
            globs.push(format!("POST */{ending}"));
        } else {
            globs.extend(reads.iter().map(|read| read.operation.clone()));
        }
    }
    globs
}

fn looks_like_a_read(post: &Entry) -> bool {
    let path = post.operation.trim_start_matches("POST ");
    let words = OperationWords::of(&post.name, path, &post.summary);
    let names_a_write = words.all().any(|word| verb(word) > Some(Effect::Read));
    if post.effect != Effect::Write || names_a_write {
        return false;
    }
    // These read in a GET, but a POST of that name often starts a job or checks something in.
    let is_doubtful = |word: &str| {
        is_among(
            "export download check checks return returns select view",
            word,
        )
    };
    let names_a_read = words
        .all()
        .any(|word| is_among(READING, word) && !is_doubtful(word));
    let by_summary = chinese_verb(&post.summary);
    by_summary <= Some(Effect::Read)
        && (names_a_read || by_summary.is_some() || is_among(QUERY_ENDINGS, &words.last_segment))
}

/// The parts of an operation that may hold its verb, each in snake case.
struct OperationWords {
    query: String,
    id: String,
    /// The path's last literal segment.
    last_segment: String,
    segment_before: String,
    /// A variable comes just before the path's last segment.
    acts_on_a_record: bool,
    /// The first word of the summary.
    first_word: String,
}

impl OperationWords {
    fn of(id: &str, path: &str, summary: &str) -> Self {
        let (route, query) = path.split_once('?').unwrap_or((path, ""));
        let mut segments = route
            .rsplit('/')
            .filter(|segment| !segment.is_empty() && !segment.starts_with('{'));
        let first_word = summary.split(' ').next().filter(|word| word.is_ascii());
        Self {
            query: snake_case(query),
            // Springfox's `UsingGET` names the method, and says nothing of the work.
            id: snake_case(id.split("Using").next().unwrap_or_default()),
            last_segment: snake_case(segments.next().unwrap_or_default()),
            segment_before: snake_case(segments.next().unwrap_or_default()),
            acts_on_a_record: route
                .rsplit('/')
                .nth(1)
                .is_some_and(|it| it.starts_with('{')),
            first_word: snake_case(first_word.unwrap_or_default()),
        }
    }

    /// The surest name comes first.
    fn names(&self) -> [&str; 4] {
        [&self.query, &self.id, &self.last_segment, &self.first_word]
    }

    fn all(&self) -> impl Iterator<Item = &str> {
        self.names().into_iter().flat_map(|name| name.split('_'))
    }

    /// The first verb decides: `deleteList` deletes, and `getDeleteRequests` does not.
    fn first_verb(&self) -> Option<Effect> {
        self.all().find_map(verb)
    }

    /// `/user/delete/all` deletes. `/query/{id}/run` is not a query, but an action on one.
    fn verb_before(&self) -> Option<Effect> {
        let effect = verb(&self.segment_before)?;
        (effect > Effect::Read || !self.acts_on_a_record).then_some(effect)
    }

    /// A word that may be a verb is taken for one at either end of a name.
    fn ambiguous_verb(&self) -> Option<Effect> {
        for name in self.names() {
            let first = name.split('_').next().unwrap_or_default();
            let last = name.rsplit('_').next().unwrap_or_default();
            if is_among(AMBIGUOUS, first) || is_among(AMBIGUOUS, last) {
                return Some(Effect::Write);
            }
        }
        None
    }
}

fn chinese_verb(summary: &str) -> Option<Effect> {
    for (words, effect) in CHINESE {
        if words.split(' ').any(|word| summary.contains(word)) {
            return Some(effect);
        }
    }
    None
}

fn verb(word: &str) -> Option<Effect> {
    if is_among(READING, word) {
        Some(Effect::Read)
    } else if is_among(DESTRUCTIVE, word) {
        Some(Effect::Destructive)
    } else if is_among(WRITING, word) {
        Some(Effect::Write)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::{Effect::*, described_effect, rpc_effect};

    #[test]
    fn a_remote_procedure_writes_unless_its_last_word_says_more() {
        assert_eq!(rpc_effect("model.{model}.search_read"), Write);
        assert_eq!(rpc_effect("model.party.party.delete"), Destructive);
        assert_eq!(rpc_effect("res.partner.unlink"), Destructive);
        assert_eq!(rpc_effect("model.{model}.{method}"), Destructive);
    }

    #[test]
    fn words_raise_the_effect_of_a_get_and_the_first_verb_decides() {
        for (id, path, summary, expected) in [
            ("", "/user/deleteList", "", Destructive),
            ("", "/user/batchDeleteByIds", "", Destructive),
            ("", "/user/doDelete.action", "", Destructive),
            ("", "/user/delete/all", "", Destructive),
            ("", "/api.php?action=delete", "", Destructive),
            ("removeCheckUsingGET", "/x", "", Destructive),
            ("getApp", "/App/Delete", "", Destructive),
            ("", "/User/Restore", "", Write),
            ("", "/order/step2", "订单审核", Write),
            ("", "/order/step3", "查询审核结果", Read),
            ("getDeleteRequests", "/delete-requests", "", Read),
            ("", "/mirror/sync", "Get the state of the sync", Read),
            ("", "/deleted-items", "", Read),
            ("jobAbort", "/job/abort", "", Write),
            ("", "/job/{id}/run", "", Write),
            ("", "/query/{id}/run", "", Write),
            ("", "/invoice/{id}/refund", "", Write),
            ("getWorkflowRun", "/runs/{id}", "", Read),
            ("getCron", "/cron", "", Write),
            ("adminCronList", "/admin/cron", "List cron tasks", Read),
        ] {
            assert_eq!(
                described_effect(Some(id), "GET", path, summary),
                expected,
                "{path}"
            );
        }
        assert_eq!(
            described_effect(Some("search"), "POST", "/search", ""),
            Write
        );
    }
}
