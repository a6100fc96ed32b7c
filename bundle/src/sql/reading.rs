//! Whether a statement only reads.
//!
//! This is one layer of several. The database's own read-only mode stops writes wherever they hide,
//! but lets through files, locks and settings, so those are refused here. They are looked for among
//! the words and not in the tree, since a word is found in whatever clause it stands.

use crate::text::is_among;
use sqlparser::{
    ast::{Query, SetExpr, Statement},
    keywords::Keyword,
    parser::{Parser, ParserError},
    tokenizer::{Token, TokenWithSpan},
};

use super::{
    Dialect, SqlError, functions,
    statement::{grammar, is_keyword},
};

const MAX_NESTING: usize = 100;

pub(super) fn check(dialect: Dialect, tokens: &[TokenWithSpan]) -> Result<(), SqlError> {
    let words: Vec<&Token> = tokens.iter().map(|it| &it.token).collect();
    let opening = words.first().map(ToString::to_string).unwrap_or_default();
    let opening = opening.to_uppercase();
    if is_among(ACTIONS, &opening) {
        return Err(SqlError::NotARead(opening));
    }
    let mut parser = Parser::new(grammar(dialect))
        .with_recursion_limit(MAX_NESTING)
        .with_tokens_with_locations(tokens.to_vec());
    let parsed = parser.parse_statement().and_then(|statement| {
        parser.expect_token(&Token::EOF)?;
        Ok(statement)
    });
    let in_the_tree = parsed.as_ref().ok().and_then(|it| action(it, &opening));
    let in_the_words = || (0..words.len()).find_map(|at| side_effect(dialect, &words, at));
    if let Some(part) = in_the_tree.or_else(in_the_words) {
        return Err(SqlError::NotARead(part));
    }
    match parsed {
        Ok(_) => Ok(()),
        Err(ParserError::ParserError(why) | ParserError::TokenizerError(why)) => {
            Err(SqlError::Unreadable(why))
        }
        Err(ParserError::RecursionLimitExceeded) => {
            Err(SqlError::Unreadable("it is nested too deeply".to_owned()))
        }
    }
}

/// First words that need no parser. Any other statement that is no query is refused once it is read.
const ACTIONS: &str = "ALTER ATTACH BEGIN CALL COMMIT COPY CREATE DELETE DO DROP GRANT HANDLER \
    INSERT KILL LOAD LOCK MERGE PRAGMA REPLACE SET TRUNCATE UPDATE VACUUM";

/// What a statement does besides reading. `opening` is its first word.
fn action(statement: &Statement, opening: &str) -> Option<String> {
    match statement {
        Statement::Query(query) => write_in_query(query).map(str::to_owned),
        Statement::Explain { statement, .. } => action(statement, "EXPLAIN of a write"),
        Statement::ExplainTable { .. }
        | Statement::ShowColumns { .. }
        | Statement::ShowCreate { .. }
        | Statement::ShowDatabases { .. }
        | Statement::ShowTables { .. }
        | Statement::ShowVariable { .. }
        | Statement::ShowVariables { .. } => None,
        _ => Some(opening.to_owned()),
    }
}

/// No database takes a write any deeper than a `with` clause.
fn write_in_query(query: &Query) -> Option<&'static str> {
    let mut named = query.with.iter().flat_map(|with| &with.cte_tables);
    named
        .find_map(|table| write_in_query(&table.query))
        .or_else(|| write_in_body(&query.body))
}

fn write_in_body(body: &SetExpr) -> Option<&'static str> {
    match body {
        SetExpr::Select(_) | SetExpr::Values(_) | SetExpr::Table(_) => None,
        SetExpr::Query(query) => write_in_query(query),
        SetExpr::SetOperation { left, right, .. } => {
            write_in_body(left).or_else(|| write_in_body(right))
        }
        SetExpr::Insert(_) => Some("INSERT"),
        SetExpr::Update(_) => Some("UPDATE"),
        SetExpr::Delete(_) => Some("DELETE"),
        SetExpr::Merge(_) => Some("MERGE"),
    }
}

/// The part that starts at `at`, if it reaches a file, a lock or a setting.
fn side_effect(dialect: Dialect, words: &[&Token], at: usize) -> Option<String> {
    let (before, rest) = words.split_at_checked(at)?;
    let is_qualified = before.last() == Some(&&Token::Period);
    let part = match rest {
        [Token::Assignment, ..] if dialect == Dialect::Mysql => "setting a variable with `:=`",
        [into, ..] if is_keyword(into, Keyword::INTO) => "INTO",
        [first, second, ..] if starts_a_lock(first, second) => "locking rows",
        [Token::Word(mark), Token::Ampersand, Token::Word(name), ..]
            if mark.value.eq_ignore_ascii_case("u") && name.quote_style.is_some() =>
        {
            "a name with Unicode escapes"
        }
        [Token::Word(word), after @ ..] => {
            let name = word.value.to_lowercase();
            let is_refused = if after.first() == Some(&&Token::LParen) {
                functions::is_refused(dialect, &name)
            } else {
                // PostgreSQL reads `(1).f` as `f(1)`.
                is_qualified && dialect == Dialect::Postgres && functions::acts(dialect, &name)
            };
            return is_refused.then(|| format!("the function `{name}`"));
        }
        _ => return None,
    };
    Some(part.to_owned())
}

fn starts_a_lock(first: &Token, second: &Token) -> bool {
    let strengths = [Keyword::UPDATE, Keyword::SHARE, Keyword::KEY, Keyword::NO];
    (is_keyword(first, Keyword::FOR) && strengths.iter().any(|it| is_keyword(second, *it)))
        || (is_keyword(first, Keyword::LOCK) && is_keyword(second, Keyword::IN))
}
