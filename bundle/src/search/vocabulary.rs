//! Everyday words for what APIs call something else.
//!
//! A word belongs here only if a dictionary of software or business would give it: the usual verbs,
//! the records that most systems have, and their Chinese and Japanese names. One product's terms do
//! not, and neither does a paraphrase that helps one query. Callers give several phrasings for those.

/// The words with which people ask for each HTTP method. An action that is no edit is a POST.
pub(super) const VERBS: [(&str, &str); 5] = [
    (
        "GET",
        "get list show find search view read fetch see look check display retrieve download which what who \
        where how whether 查 看 获取 获得 搜索 列出 哪些 多少 取得 検索 一覧 表示 確認",
    ),
    (
        "POST",
        "create add new make open start post put send submit register record upload import invite publish \
        run trigger execute restart cancel abort approve reject confirm \
        创建 新增 新建 添加 增加 发送 提交 上传 导入 登记 发布 执行 作成 追加 登録 送信",
    ),
    (
        "PUT",
        "update change edit modify set replace rename correct enable disable 修改 更新 编辑 设置 调整 改 変更 編集",
    ),
    (
        "PATCH",
        "update change edit modify set rename correct close reopen 修改 更新 编辑 调整 改 変更 編集",
    ),
    (
        "DELETE",
        "delete remove drop erase destroy revoke discard 删 移除 清除 去掉 削除",
    ),
];

/// Each line holds words that often stand for one another.
pub(super) const SYNONYMS: &str = "
create add new make register 创建 新增 新建 添加 增加 作成 追加 登録
update change edit modify set rename 更新 修改 编辑 调整 设置 変更 編集
delete remove drop erase destroy 删除 移除 删掉 去掉 清除 削除
get show view read fetch retrieve detail 获得 获取 查看 查询 详情 取得 表示 詳細
list all browse 列表 分页 列出 所有 一覧
search find query lookup 搜索 查找 查询 検索
cancel abort stop terminate void 取消 撤销 终止 作废 キャンセル
start trigger run launch execute begin 启动 发起 触发 执行 运行 実行
retry rerun repeat 重试
complete finish done 完成 结束 完了
approve accept authorize 审批 审核 同意 批准 承認
reject decline refuse deny 拒绝 驳回 却下
enable activate 启用 开启 激活 有効
disable deactivate suspend 禁用 停用 无效 無効
lock freeze 锁定 冻结
assign allocate grant 分配 指派 授权 割当
move transfer 转移 移动 移動
copy duplicate clone 复制 拷贝 複製
merge combine 合并
send post notify 发送 推送 通知 送信
upload attach import 上传 导入
download export 下载 导出
count total number quantity amount 数量 总数 件数
statistics stats summary metrics analytics report 统计 汇总 报表 集計
history log audit activity 日志 记录 历史 履歴
status state 状态 状態
login signin authenticate 登录 ログイン
logout signout 登出 退出 注销 ログアウト
i me my mine myself current own 我的 当前 本人
user account member person people 用户 账号 账户 帐号 成员 ユーザー
employee staff worker 员工 职员 社員
customer client buyer 客户 顾客 顧客
supplier vendor 供应商 仕入先
company organization org business tenant 公司 企业 组织 租户 会社
department division team group 部门 团队 部署
role permission access privilege 角色 权限 権限
password credential 密码 口令 パスワード
token key secret credential 令牌 密钥
phone mobile telephone 手机 电话 電話
email mail 邮件 邮箱 メール
comment reply note remark 评论 回复 备注 コメント
issue ticket bug problem incident 工单 问题
task job todo 任务 待办 タスク
message notification notice alert announcement 消息 通知 公告
file document attachment 文件 附件 文档 ファイル
folder directory 目录 文件夹
image picture photo avatar 图片 照片 头像 画像
label tag 标签
category type class kind 分类 类别 类型
setting configuration config preference option 配置 设置 設定
product item article goods sku material 商品 产品 物料 製品
stock inventory 库存 在庫
warehouse location 仓库 倉庫
order 订单 注文
purchase buy procurement 采购 購買
sale sell sold 销售 販売
invoice bill 发票 账单 請求
payment pay paid 支付 付款 支払
refund return 退款 退货 返品
price cost 价格 成本 単価 価格
shipment ship delivery deliver 发货 物流 配送 出荷
receive receipt 收货 入库 入荷
manufacture production 生产 制造 製造
workflow process 流程 工作流
schedule calendar timer cron 定时 计划 日程
subscribe follow 订阅 关注
webhook hook callback 回调
version release revision 版本
latest newest recent last 最新 最近
error failure exception 错误 异常 失败
";
