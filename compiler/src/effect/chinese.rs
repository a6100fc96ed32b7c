//! What a Chinese summary says. Its verb may stand anywhere, and no space marks a word.

use tenon_bundle::{Effect, text::mentions};

use super::{Sign, Strength};

const READS: &str = "查 获 列出 返回 得到 取得 读取 搜索 检索 统计 导出 下载 预览 显示 校验 \
    判断 是否 加载";
const DESTROYS: &str = "删除 清空 清除 移除 销毁 清理";
/// These are verbs wherever they stand.
const EDITS: &str = "新增 添加 增加 新建 创建 修改 编辑 更新 更改 保存 重置 触发 标记 设为 置为";
/// These also start the names of things: `审核记录` is a log of reviews.
const WRITES: &str = "提交 取消 审核 审批 反审 批准 驳回 拒绝 确认 还原 恢复 同步 启用 禁用 停用 \
    导入 发送 推送 执行 启动 停止 终止 暂停 重启 撤销 撤回 作废 注销 退出 登出 \
    发布 下架 上架 绑定 解绑 锁定 解锁 冻结 解冻 激活 关闭 开启 刷新 释放 复制 \
    移动 粘贴 备份 压缩 解压 分配 指派 过账 记账 结账 冲销 红冲 核销 初始化 重建 \
    踢 强退 置顶 领取 已读 合并 拆分";
/// Those of them that void a document.
const VOIDS: &str = "作废 冲销 红冲";
/// These are as often nouns.
const MAY_WRITE: &str = "设置 生成 支付 付款 收款 退款 退货 发货 收货 入库 出库 开票 结算 充值 提现 \
    转账 完成 处理 上传 打印 分享 登录 注册 签到 签收 点赞 收藏 关注 订阅 上移 \
    下移 上升 下降 升级 安装 卸载 切换 变更 调整 申请 下单 授权 归档 运行";
const THINGS_TO_READ: &str = "列表 分页 详情 明细 记录 日志 历史 状态 类型 信息 结果 进度 数量 方式 原因 \
    模板 报表 下拉 字典";
/// Before a verb, these make an adjective of it: `已删除` is "deleted".
const MODIFIERS: [char; 5] = ['已', '未', '待', '可', '被'];

pub fn is_chinese(text: &str) -> bool {
    text.contains(|character| matches!(character, '\u{4e00}'..='\u{9fff}'))
}

/// A summary is often `area-action`, and an area may be named with a verb.
pub fn sign(summary: &str) -> Option<Sign> {
    let plain: String = summary.split(['(', ')', '（', '）']).step_by(2).collect();
    let action = plain.rsplit(['-', '—']).next().unwrap_or_default();
    clause(action).or_else(|| clause(&plain))
}

/// The first verb decides, unless `并` joins one that acts to one that reads.
fn clause(text: &str) -> Option<Sign> {
    let Some((list, before, after)) = first_verb(text) else {
        return mentions(text, THINGS_TO_READ).then_some(Sign::Reads);
    };
    let from_the_verb = text.strip_prefix(before).unwrap_or_default();
    let effect = match VOIDS.split(' ').any(|verb| from_the_verb.starts_with(verb)) {
        true => Effect::Destructive,
        false => Effect::Write,
    };
    let writes = |strength| Sign::Acts(strength, effect);
    Some(match list {
        READS => {
            let joined = after.split('并').skip(1).filter_map(first_verb);
            let mut verbs = joined.filter(|(_, before, _)| before.is_empty());
            match verbs.find(|(list, ..)| *list != READS && *list != MAY_WRITE) {
                Some((DESTROYS, ..)) => Sign::Acts(Strength::Sure, Effect::Destructive),
                Some(_) => writes(Strength::Sure),
                None => Sign::Reads,
            }
        }
        _ if after.ends_with("查询") => Sign::Reads,
        DESTROYS => Sign::Acts(Strength::Sure, Effect::Destructive),
        EDITS => writes(Strength::Sure),
        _ if mentions(after, READS) || after.contains("列表") => Sign::Reads,
        // `同步状态` is "sync the status" as well as "the status of the sync".
        WRITES if mentions(after, THINGS_TO_READ) && before.is_empty() => writes(Strength::Likely),
        _ if mentions(after, THINGS_TO_READ) => Sign::Reads,
        WRITES if before.is_empty() || after.is_empty() => writes(Strength::Sure),
        WRITES => writes(Strength::Likely),
        _ => writes(Strength::Possible),
    })
}

/// The list that the first verb is in, and the text on each side of the verb.
fn first_verb(text: &str) -> Option<(&'static str, &str, &str)> {
    let mut found = Vec::new();
    for list in [READS, DESTROYS, EDITS, WRITES, MAY_WRITE] {
        for verb in list.split(' ') {
            if let Some((before, after)) = text.split_once(verb)
                && (list == READS || !before.ends_with(MODIFIERS))
            {
                found.push((list, before, after));
            }
        }
    }
    found.into_iter().min_by_key(|(_, before, _)| before.len())
}
