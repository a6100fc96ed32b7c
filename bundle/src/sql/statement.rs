//! One SQL statement, split at its `:name` parameters.
//!
//! The database is sent the statement's own words, and not a parser's rendering of them. Comments
//! are left out, and so is anything that the database might split into words in another way than
//! Tenon did: what was judged must be what runs.

use sqlparser::{
    dialect::{MySqlDialect, PostgreSqlDialect, SQLiteDialect},
    keywords::Keyword,
    tokenizer::{Location, Token, TokenWithSpan, Tokenizer, Whitespace},
};

use super::{Counterpart, Dialect, counterpart, reading};

const MAX_STATEMENT_BYTES: usize = 100_000;

/// Why a statement is not run.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SqlError {
    /// It has no words.
    #[error("the statement is empty")]
    Empty,
    /// It is past the limit.
    #[error("the statement is over {MAX_STATEMENT_BYTES} bytes")]
    TooLong,
    /// A semicolon has more after it.
    #[error("a second statement is not allowed")]
    Several,
    /// The parser's reason.
    #[error("the statement cannot be read: {0}")]
    Unreadable(String),
    /// It has a parameter in some driver's own style.
    #[error("`{0}` is not a parameter here; write each as `:name`")]
    Placeholder(String),
    /// A part that could hide something from the parser.
    #[error("{0} is not allowed")]
    Ambiguous(&'static str),
    /// The part that does more than read.
    #[error("{0} is not allowed in a statement that only reads")]
    NotARead(String),
}

/// A part of a statement.
#[derive(Debug)]
pub enum Piece {
    /// SQL as it was written.
    Text(String),
    /// A parameter's name, and where it stands.
    Parameter(String, Placement),
}

/// What the words around a parameter say of its value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Placement {
    /// Nothing.
    Anywhere,
    /// `in (:name)`, where a list stands for its items.
    InList,
    /// `:name is null`, which says nothing of its type.
    NullTest,
}

/// One statement.
#[derive(Debug)]
pub struct SqlStatement {
    dialect: Dialect,
    pieces: Vec<Piece>,
    /// Without white space, and with each parameter as one token.
    tokens: Vec<TokenWithSpan>,
}

impl SqlStatement {
    /// Any one statement, whatever it does.
    pub fn new(dialect: Dialect, sql: &str) -> Result<Self, SqlError> {
        if sql.len() > MAX_STATEMENT_BYTES {
            return Err(SqlError::TooLong);
        }
        let mut statement = Self {
            dialect,
            pieces: Vec::new(),
            tokens: Vec::new(),
        };
        let lexemes = lexemes(dialect, sql.trim_start_matches('\u{feff}'))?;
        let mut rest = lexemes.as_slice();
        while let [first, after @ ..] = rest {
            rest = after;
            match (&first.token.token, after) {
                (Token::Whitespace(Whitespace::Newline), _) => statement.push_text("\n"),
                (Token::Whitespace(_), _) => statement.push_text(" "),
                (Token::SemiColon, _) if significant(after).all(|it| *it == Token::SemiColon) => {
                    break;
                }
                (Token::SemiColon, _) => return Err(SqlError::Several),
                (Token::Colon, [name, after @ ..]) if statement.takes_parameter(name) => {
                    statement.push_parameter(name, after);
                    rest = after;
                }
                _ => statement.push_token(first)?,
            }
        }
        if statement.tokens.is_empty() {
            return Err(SqlError::Empty);
        }
        Ok(statement)
    }

    /// One statement that does nothing but read.
    pub fn reading(dialect: Dialect, sql: &str) -> Result<Self, SqlError> {
        let statement = Self::new(dialect, sql)?;
        reading::check(dialect, &statement.tokens)?;
        Ok(statement)
    }

    /// Its text and its parameters, in order.
    pub fn pieces(&self) -> &[Piece] {
        &self.pieces
    }

    /// The names of its parameters, each once.
    pub fn parameters(&self) -> Vec<&str> {
        let mut names = indexmap::IndexSet::new();
        for piece in &self.pieces {
            if let Piece::Parameter(name, _) = piece {
                names.insert(name.as_str());
            }
        }
        names.into_iter().collect()
    }

    /// What stands opposite each of its [`Piece::Parameter`]s, in order.
    pub fn counterparts(&self) -> Vec<Counterpart> {
        counterpart::all(&Vec::from_iter(self.tokens.iter().map(|it| &it.token)))
    }

    /// Its words that may name a table or a column: all but qualifiers.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tokens.iter().enumerate().filter_map(|(at, token)| {
            let next = self.tokens.get(at + 1).map(|next| &next.token);
            match (&token.token, next) {
                (_, Some(Token::Period)) => None,
                (Token::Word(word), _) => Some(word.value.as_str()),
                _ => None,
            }
        })
    }

    /// In `list[1:n]` the colon follows a value, and marks a slice.
    fn takes_parameter(&self, name: &Lexeme<'_>) -> bool {
        let is_a_slice = match self.tokens.as_slice() {
            [.., open, bound] => {
                open.token == Token::LBracket
                    && matches!(bound.token, Token::Number(..) | Token::Word(_))
            }
            _ => false,
        };
        !is_a_slice && matches!(&name.token.token, Token::Word(word) if word.quote_style.is_none())
    }

    fn push_parameter(&mut self, name: &Lexeme<'_>, after: &[Lexeme<'_>]) {
        let placement = match (self.tokens.as_slice(), significant(after).next()) {
            ([.., word, open], Some(Token::RParen))
                if open.token == Token::LParen && is_keyword(&word.token, Keyword::IN) =>
            {
                Placement::InList
            }
            _ if tests_for_null(after) => Placement::NullTest,
            _ => Placement::Anywhere,
        };
        let token = Token::Placeholder(format!(":{}", name.text));
        self.tokens.push(TokenWithSpan::new(token, name.token.span));
        self.pieces
            .push(Piece::Parameter(name.text.to_owned(), placement));
    }

    fn push_token(&mut self, lexeme: &Lexeme<'_>) -> Result<(), SqlError> {
        let Lexeme { token, text } = lexeme;
        let previous = self.tokens.last().map(|it| &it.token);
        let escapes_a_quote = text.contains("\\'") || text.contains("\\\"");
        match &token.token {
            Token::Placeholder(_) => return Err(SqlError::Placeholder((*text).to_owned())),
            Token::SingleQuotedString(_)
                if matches!(previous, Some(Token::EscapedStringLiteral(_))) =>
            {
                return Err(SqlError::Ambiguous("an E'…' text in several parts"));
            }
            Token::SingleQuotedString(_)
            | Token::EscapedStringLiteral(_)
            | Token::DollarQuotedString(_) => {}
            _ if escapes_a_quote => {
                return Err(SqlError::Ambiguous(
                    "a backslash before a quote, outside '…'",
                ));
            }
            _ if text.ends_with(['\'', '"', '`', ']']) => {}
            _ if text.contains("--") || text.contains("/*") => {
                return Err(SqlError::Ambiguous("a comment that touches an operator"));
            }
            _ => {}
        }
        // Without the space, `1--1` before a comment that is left out would start one.
        if matches!(self.pieces.last(), Some(Piece::Text(sql)) if sql.ends_with(['-', '/']))
            && text.starts_with(['-', '*', '\'', '"', '`'])
        {
            self.push_text(" ");
        }
        self.push_text(text);
        self.tokens.push(token.clone());
        Ok(())
    }

    fn push_text(&mut self, text: &str) {
        match self.pieces.last_mut() {
            Some(Piece::Text(sql)) => sql.push_str(text),
            _ => self.pieces.push(Piece::Text(text.to_owned())),
        }
    }

    /// The kind of database that it was read for.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }
}

/// A token, with the text that it was made from.
struct Lexeme<'s> {
    token: TokenWithSpan,
    text: &'s str,
}

fn lexemes(dialect: Dialect, sql: &str) -> Result<Vec<Lexeme<'_>>, SqlError> {
    let tokens = Tokenizer::new(grammar(dialect), sql).tokenize_with_location();
    let tokens = tokens.map_err(|error| SqlError::Unreadable(error.to_string()))?;
    let mut lexemes = Vec::with_capacity(tokens.len());
    let mut rest = sql;
    let mut at = Location::new(1, 1);
    for token in tokens {
        if dialect == Dialect::Mysql && (rest.starts_with("/*!") || rest.starts_with("/*M!")) {
            return Err(SqlError::Ambiguous("a comment that the database would run"));
        }
        let mut characters = rest.chars();
        while at < token.span.end {
            at = match characters.next() {
                Some('\n') => Location::new(at.line + 1, 1),
                Some(_) => Location::new(at.line, at.column + 1),
                None => break,
            };
        }
        let (text, after) = rest.split_at(rest.len() - characters.as_str().len());
        rest = after;
        lexemes.push(Lexeme { token, text });
    }
    Ok(lexemes)
}

fn significant<'l>(lexemes: &'l [Lexeme<'_>]) -> impl Iterator<Item = &'l Token> {
    let tokens = lexemes.iter().map(|lexeme| &lexeme.token.token);
    tokens.filter(|token| !matches!(token, Token::Whitespace(_)))
}

fn tests_for_null(after: &[Lexeme<'_>]) -> bool {
    let mut words = significant(after).filter(|token| !is_keyword(token, Keyword::NOT));
    [Keyword::IS, Keyword::NULL]
        .into_iter()
        .all(|keyword| words.next().is_some_and(|it| is_keyword(it, keyword)))
}

pub(super) fn is_keyword(token: &Token, keyword: Keyword) -> bool {
    matches!(token, Token::Word(word) if word.keyword == keyword)
}

pub(super) fn grammar(dialect: Dialect) -> &'static dyn sqlparser::dialect::Dialect {
    match dialect {
        Dialect::Postgres => &PostgreSqlDialect {},
        Dialect::Mysql => &MySqlDialect {},
        Dialect::Sqlite => &SQLiteDialect {},
    }
}
