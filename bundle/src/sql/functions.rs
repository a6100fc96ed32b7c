//! The functions that a read-only transaction lets through, though they do more than read tables.

use super::Dialect;
use crate::text::glob_matches;

/// Files, locks, settings, other sessions, other servers, and SQL that is given as text.
const POSTGRES: &str = "\
    pg_read_* pg_ls_* pg_stat_file pg_file_* pg_logdir_ls pg_current_logfile \
    lo_import lo_export lo_creat lo_create lo_from_bytea lo_open lo_put lo_truncate* lo_unlink lowrite \
    pg_advisory_* pg_try_advisory_* set_config setseed nextval setval pg_reload_conf pg_rotate_logfile* \
    pg_cancel_backend pg_terminate_backend pg_notify pg_log_* pg_promote pg_stat_reset* pg_stat_statements_reset \
    pg_create_* pg_drop_* pg_copy_* pg_logical_* pg_replication_origin_* pg_replication_slot_advance \
    pg_backup_* pg_start_backup pg_stop_backup pg_switch_wal pg_import_* pg_export_* pg_prewarm pg_truncate_* \
    brin_summarize_* brin_desummarize_* gin_clean_pending_list heap_force_* autoprewarm_* \
    dblink* postgres_fdw_* http_get http_post http_put http_patch http_delete http_head \
    query_to_xml* cursor_to_xml* ts_stat ts_rewrite crosstab* connectby xpath_table";

/// Each release and extension adds `pg_` functions that manage the server, so they are listed by
/// what is known to be harmless.
const HARMLESS_IN_POSTGRES: &str = "\
    pg_typeof pg_*_size pg_size_* pg_get_* pg_*_is_visible pg_has_role pg_sleep* pg_backend_pid \
    pg_blocking_pids pg_client_encoding pg_collation_for pg_encoding_to_char pg_input_* pg_is_in_recovery \
    pg_partition_* pg_postmaster_start_time pg_stat_get_* pg_options_to_table pg_*_wal_*lsn pg_wal_lsn_diff";

const MYSQL: &str = "\
    load_file get_lock release_lock release_all_locks service_*_locks nextval setval \
    master_pos_wait source_pos_wait master_gtid_wait wait_for_executed_gtid_set sys_exec sys_eval sys_set \
    group_replication_* asynchronous_connection_* audit_* keyring_* version_tokens_* spider_*";

const SQLITE: &str = "load_extension fts3_tokenizer readfile writefile edit";

/// Whether the function of this name is known to do more than read.
pub(super) fn acts(dialect: Dialect, name: &str) -> bool {
    let listed = match dialect {
        Dialect::Postgres => POSTGRES,
        Dialect::Mysql => MYSQL,
        Dialect::Sqlite => SQLITE,
    };
    is_listed(listed, name)
}

/// Whether a statement that only reads may not call the function of this name.
pub(super) fn is_refused(dialect: Dialect, name: &str) -> bool {
    let manages_the_server = dialect == Dialect::Postgres
        && name.starts_with("pg_")
        && !is_listed(HARMLESS_IN_POSTGRES, name);
    manages_the_server || acts(dialect, name)
}

fn is_listed(globs: &str, name: &str) -> bool {
    // Every call and every qualified column comes here, and a glob costs an allocation.
    let mut likely = globs.split(' ').filter(|it| it.get(..3) == name.get(..3));
    likely.any(|glob| glob_matches(glob, name))
}
