//! How each kind of database is asked about itself. A table is picked by `:space` and `:name`.

use tenon_bundle::sql::Dialect;

pub struct Queries {
    /// Every table and view that the login may read.
    pub(super) tables: &'static str,
    /// Their columns. It ends in a condition, which `of_one_table` can follow.
    pub(super) columns: &'static str,
    pub(super) of_one_table: &'static str,
    pub(super) in_order: &'static str,
    /// A line for each of a table's keys.
    pub(super) keys: &'static str,
    /// About how many rows a table has, where that is known without counting them.
    pub(super) size: Option<&'static str>,
    /// The login's rights that go beyond reading, each with whether a write would need it.
    pub rights: Option<&'static str>,
}

impl Queries {
    pub fn of(dialect: Dialect) -> &'static Self {
        match dialect {
            Dialect::Postgres => &POSTGRES,
            Dialect::Mysql => &MYSQL,
            Dialect::Sqlite => &SQLITE,
        }
    }
}

const POSTGRES: Queries = Queries {
    tables: "
        select n.nspname as space, c.relname as name, c.oid::regclass::text as written,
            case when c.relkind in ('v', 'm') then 'view' else 'table' end as kind,
            coalesce(d.description, '') as comment
        from pg_class c
        join pg_namespace n on n.oid = c.relnamespace
        left join pg_description d
            on d.objoid = c.oid and d.classoid = 'pg_class'::regclass and d.objsubid = 0
        where c.relkind in ('r', 'p', 'v', 'm', 'f') and not c.relispartition
            and n.nspname !~ '^pg_' and n.nspname <> 'information_schema'
            and has_schema_privilege(n.oid, 'usage') and has_any_column_privilege(c.oid, 'select')
        order by not pg_table_is_visible(c.oid), 1, 2",
    columns: "
        select n.nspname as space, c.relname as owner, quote_ident(a.attname) as name,
            case when t.typtype <> 'e' then format_type(a.atttypid, a.atttypmod)
                else (select 'enum(' || coalesce(string_agg(quote_literal(enumlabel), ',' order by enumsortorder), '') || ')'
                    from pg_enum where enumtypid = t.oid)
            end as kind,
            a.attnotnull::int as required, coalesce(d.description, '') as comment
        from pg_attribute a
        join pg_class c on c.oid = a.attrelid
        join pg_namespace n on n.oid = c.relnamespace
        join pg_type t on t.oid = a.atttypid
        left join pg_description d
            on d.objoid = c.oid and d.classoid = 'pg_class'::regclass and d.objsubid = a.attnum
        where a.attnum > 0 and not a.attisdropped
            and c.relkind in ('r', 'p', 'v', 'm', 'f') and not c.relispartition
            and n.nspname !~ '^pg_' and n.nspname <> 'information_schema'",
    of_one_table: "and n.nspname = :space and c.relname = :name",
    in_order: "order by a.attrelid, a.attnum",
    keys: "
        select pg_get_constraintdef(k.oid) as line
        from pg_constraint k
        join pg_class c on c.oid = k.conrelid
        join pg_namespace n on n.oid = c.relnamespace
        where n.nspname = :space and c.relname = :name and k.contype in ('p', 'u', 'f')
        order by k.contype <> 'p', k.conname",
    size: Some(
        "select c.reltuples::bigint as size
        from pg_class c join pg_namespace n on n.oid = c.relnamespace
        where n.nspname = :space and c.relname = :name and c.reltuples > 0",
    ),
    rights: Some(
        "select name, for_writes from (values
            ('superuser', 0, (select rolsuper from pg_roles where rolname = current_user)),
            ('create roles', 0, (select rolcreaterole from pg_roles where rolname = current_user)),
            ('read server files', 0, pg_has_role('pg_read_server_files', 'member')),
            ('run server programs', 0, pg_has_role('pg_execute_server_program', 'member')),
            ('change rows', 1, exists (
                select 1 from pg_class c join pg_namespace n on n.oid = c.relnamespace
                where c.relkind in ('r', 'p') and n.nspname !~ '^pg_' and n.nspname <> 'information_schema'
                    and has_table_privilege(c.oid, 'insert, update, delete, truncate')))
        ) as rights(name, for_writes, is_held) where is_held",
    ),
};

const MYSQL: Queries = Queries {
    tables: "
        select '' as space, table_name as name, table_name as written,
            if(table_type like '%VIEW', 'view', 'table') as kind,
            if(table_type like '%VIEW', '', coalesce(table_comment, '')) as comment
        from information_schema.tables where table_schema = database() order by 2",
    columns: "
        select '' as space, table_name as owner, column_name as name,
            convert(column_type using utf8mb4) as kind, is_nullable = 'NO' as required,
            convert(column_comment using utf8mb4) as comment
        from information_schema.columns where table_schema = database()",
    of_one_table: "and table_name = :name",
    in_order: "order by ordinal_position",
    keys: "
        select convert(concat(
            case when constraint_name = 'PRIMARY' then 'PRIMARY KEY'
                when referenced_table_name is null then 'UNIQUE' else 'FOREIGN KEY' end,
            ' (', group_concat(column_name order by ordinal_position separator ', '), ')',
            coalesce(concat(' REFERENCES ', referenced_table_name, '(',
                group_concat(referenced_column_name order by ordinal_position separator ', '), ')'), '')
        ) using utf8mb4) as line
        from information_schema.key_column_usage
        where table_schema = database() and table_name = :name
        group by constraint_name, referenced_table_name
        order by constraint_name <> 'PRIMARY', constraint_name",
    size: Some(
        "select table_rows as size from information_schema.tables
        where table_schema = database() and table_name = :name and table_rows > 0",
    ),
    rights: Some(
        "select distinct lower(privilege_type) as name,
            privilege_type in ('INSERT', 'UPDATE', 'DELETE') as for_writes
        from (
            select grantee, privilege_type from information_schema.user_privileges
            union all select grantee, privilege_type from information_schema.schema_privileges
                where database() like table_schema
            union all select grantee, privilege_type from information_schema.table_privileges
                where table_schema = database()
        ) as rights
        where replace(grantee, '''', '') = current_user() and privilege_type in
            ('INSERT', 'UPDATE', 'DELETE', 'DROP', 'ALTER', 'CREATE', 'FILE', 'SUPER', 'CREATE USER')",
    ),
};

const SQLITE: Queries = Queries {
    tables: "
        select '' as space, name, name as written, type as kind, '' as comment
        from sqlite_master where type in ('table', 'view') and name not glob 'sqlite_*' order by name",
    columns: "
        select '' as space, t.name as owner, c.name, lower(c.type) as kind,
            c.\"notnull\" as required, '' as comment
        from sqlite_master t, pragma_table_xinfo(t.name) c
        where t.type in ('table', 'view') and t.name not glob 'sqlite_*' and c.hidden <> 1",
    of_one_table: "and t.name = :name",
    in_order: "",
    keys: "
        select 'PRIMARY KEY (' || group_concat(name, ', ' order by pk) || ')' as line
        from pragma_table_info(:name) where pk > 0 having count(*) > 0
        union all
        select 'UNIQUE (' || coalesce(group_concat(c.name, ', ' order by c.seqno), '') || ')'
        from pragma_index_list(:name) i, pragma_index_info(i.name) c
        where i.\"unique\" and i.origin <> 'pk' and not i.partial group by i.name
        union all
        select 'FOREIGN KEY (' || group_concat(\"from\", ', ' order by seq) || ') REFERENCES ' || \"table\"
            || coalesce('(' || group_concat(\"to\", ', ' order by seq) || ')', '')
        from pragma_foreign_key_list(:name) group by id",
    size: None,
    rights: None,
};
