//! What an operation does, as far as its method and its words give it away.

use tenon_bundle::Effect;

use crate::names::snake_case;

const READING: &str = "get gets list lists read reads find finds search query fetch retrieve retrieves return \
    returns check checks show shows describe count preview can is view export download lookup select";
const DESTRUCTIVE: &str =
    "delete deletes del remove removes destroy purge erase wipe truncate drop clear";
const WRITING: &str = "create creates add adds insert update updates edit modify save set sets reset cancel \
    cancels submit approve reject send sends resend enable disable activate deactivate revoke logout \
    restart reboot shutdown stop execute publish unpublish unlock bind unbind unsubscribe";
/// Verbs that are as often nouns or adjectives. They count only where no word says "read".
const AMBIGUOUS: &str =
    "restore sync move paste copy complete confirm finish import upload assign rename pause resume";

/// Chinese puts its verbs anywhere in a summary. The first list that has one of its words decides.
const CHINESE: [(&str, Effect); 3] = [
    (
        "查 获 列表 详情 统计 导出 下载 分页 是否 记录 预览",
        Effect::Read,
    ),
    ("删除 清空 清除 移除", Effect::Destructive),
    (
        "新增 添加 创建 修改 编辑 更新 保存 提交 取消 审核 确认 重置 还原 同步 启用 禁用 导入 发送",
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
    let (route, query) = path.split_once('?').unwrap_or((path, ""));
    let mut segments = route
        .rsplit('/')
        .filter(|segment| !segment.is_empty() && !segment.starts_with('{'))
        .map(snake_case);
    let (last, before) = (
        segments.next().unwrap_or_default(),
        segments.next().unwrap_or_default(),
    );
    // Springfox's `UsingGET` names the method, and says nothing of the work.
    let id = snake_case(
        id.unwrap_or_default()
            .split("Using")
            .next()
            .unwrap_or_default(),
    );
    let first_word = snake_case(
        summary
            .split(' ')
            .next()
            .filter(|word| word.is_ascii())
            .unwrap_or_default(),
    );
    let names = [&snake_case(query), &id, &last, &first_word];

    // The first verb decides: `deleteList` deletes, and `getDeleteRequests` does not.
    let by_verb = names.iter().flat_map(|name| name.split('_')).find_map(verb);
    let by_summary = || {
        CHINESE
            .iter()
            .find(|(words, _)| words.split(' ').any(|word| summary.contains(word)))
            .map(|(_, effect)| *effect)
    };
    let by_hint = || {
        let ends = names
            .iter()
            .flat_map(|name| [name.split('_').next(), name.rsplit('_').next()]);
        ends.flatten()
            .any(|word| is_among(AMBIGUOUS, word))
            .then_some(Effect::Write)
    };
    let by_words = by_verb
        .or_else(|| verb(&before))
        .or_else(by_summary)
        .or_else(by_hint);
    // `/App/Delete` deletes whatever it is called.
    [by_words, verb(&last)]
        .into_iter()
        .flatten()
        .fold(by_method, Effect::max)
}

fn verb(word: &str) -> Option<Effect> {
    let lists = [
        (READING, Effect::Read),
        (DESTRUCTIVE, Effect::Destructive),
        (WRITING, Effect::Write),
    ];
    lists
        .into_iter()
        .find(|(words, _)| is_among(words, word))
        .map(|(_, effect)| effect)
}

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

#[cfg(test)]
mod tests {
    use super::{Effect::*, described_effect};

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
