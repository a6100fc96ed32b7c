//! What a parameter is compared with, or stored in. MySQL and SQLite do not tell a parameter's type.

use sqlparser::{keywords::Keyword, tokenizer::Token};

use super::statement::is_keyword;

/// SQLite's functions that give text, even where it is all digits.
const GIVE_TEXT: &str = "char concat concat_ws date datetime format group_concat hex lower ltrim \
    printf quote replace rtrim strftime substr substring time trim upper";

/// What stands opposite one use of a parameter.
#[derive(Debug, Default)]
pub struct Counterpart {
    /// The columns that it may be, the likeliest first. None, if it is an expression.
    pub columns: Vec<ColumnRef>,
    /// The two are compared, and nothing in the statement says that the other is text.
    pub may_be_a_number: bool,
}

/// A column as a statement names it.
#[derive(Debug)]
pub enum ColumnRef {
    /// By its name, perhaps with that of its table.
    Named(Option<String>, String),
    /// By its table and its position, in an `insert` that lists no columns.
    Nth(String, usize),
}

/// One for each use of a parameter, in order.
pub(super) fn all(tokens: &[&Token]) -> Vec<Counterpart> {
    let mut found = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        if let (Token::Placeholder(_), Some((before, [_, after @ ..]))) =
            (token, tokens.split_at_checked(at))
        {
            found.push(between(before, after, tokens).unwrap_or_default());
        }
    }
    found
}

fn between(before: &[&Token], after: &[&Token], all: &[&Token]) -> Option<Counterpart> {
    if let [operator, right @ ..] = after
        && compares(operator)
    {
        let length = match right {
            [Token::Word(_), Token::LParen, ..] => 2 + closing(right.get(2..)?)? + 1,
            [Token::Word(_), Token::Period, ..] => 3,
            _ => 1,
        };
        return Some(operand(right.get(..length)?, all));
    }
    let stands_alone = matches!(
        after,
        [] | [Token::Word(_) | Token::RParen | Token::Comma, ..]
    );
    if !stands_alone {
        return None;
    }
    let is_between = |token: &Token| is_keyword(token, Keyword::BETWEEN);
    match before {
        [left @ .., Token::Eq] if is_assigned(left) => Some(Counterpart {
            may_be_a_number: false,
            ..operand(left, all)
        }),
        [left @ .., operator] if compares(operator) || is_between(operator) => {
            Some(operand(left, all))
        }
        [left @ .., word, _, and] if is_between(word) && is_keyword(and, Keyword::AND) => {
            Some(operand(left, all))
        }
        [.., Token::LParen | Token::Comma] => {
            let (outside, position) = opening(before)?;
            let columns = match outside {
                [left @ .., word] if is_keyword(word, Keyword::IN) => operand(left, all).columns,
                _ => vec![inserted(outside, position)?],
            };
            Some(Counterpart {
                columns,
                may_be_a_number: false,
            })
        }
        _ => None,
    }
}

fn compares(token: &Token) -> bool {
    use Token::{DoubleEq, Eq, Gt, GtEq, Lt, LtEq, Neq, Spaceship};
    matches!(
        token,
        Eq | DoubleEq | Neq | Lt | LtEq | Gt | GtEq | Spaceship
    )
}

fn is_assigned(left: &[&Token]) -> bool {
    let is_set = |token: &&Token| is_keyword(token, Keyword::SET);
    matches!(left, [.., lead, _] if is_set(lead) || **lead == Token::Comma)
        && left.iter().any(is_set)
}

/// The operand that `tokens` end with. A name may also be one that the statement gives with `as`.
fn operand(mut tokens: &[&Token], all: &[&Token]) -> Counterpart {
    if let [rest @ .., not] = tokens
        && is_keyword(not, Keyword::NOT)
    {
        tokens = rest;
    }
    if let [rest @ .., collate, _] = tokens
        && is_keyword(collate, Keyword::COLLATE)
    {
        tokens = rest;
    }
    let mut meanings = vec![tokens];
    if let [.., Token::Word(name)] = tokens {
        let gives_it = |pair: &[&Token]| matches!(pair, [word, alias] if is_keyword(word, Keyword::AS) && is_word(alias, &name.value));
        meanings.extend(
            all.windows(2)
                .position(gives_it)
                .and_then(|at| all.get(..at)),
        );
    }
    Counterpart {
        columns: meanings.iter().filter_map(|it| column(it, all)).collect(),
        may_be_a_number: !meanings.iter().any(|it| is_text(it)),
    }
}

fn column(tokens: &[&Token], all: &[&Token]) -> Option<ColumnRef> {
    let (table, name) = match tokens {
        [.., Token::Word(qualifier), Token::Period, Token::Word(name)] => {
            (Some(table_called(&qualifier.value, all)), name)
        }
        [.., Token::Word(name)] => (None, name),
        _ => return None,
    };
    Some(ColumnRef::Named(table, name.value.clone()))
}

/// The `invoice` of `from invoice as i`, or else the qualifier itself.
fn table_called(qualifier: &str, all: &[&Token]) -> String {
    let words = all
        .iter()
        .copied()
        .filter(|it| !is_keyword(it, Keyword::AS));
    let words = Vec::from_iter(words);
    let table = words.windows(3).find_map(|three| match three {
        [lead, Token::Word(table), alias] if is_word(alias, qualifier) => {
            let leads = [Keyword::FROM, Keyword::JOIN, Keyword::UPDATE];
            let is_a_table = matches!(lead, Token::Comma | Token::Period)
                || leads.iter().any(|it| is_keyword(lead, *it));
            let is_a_clause = [Keyword::FROM, Keyword::JOIN, Keyword::WHERE, Keyword::ON];
            (is_a_table && !is_a_clause.contains(&table.keyword)).then_some(table.value.as_str())
        }
        _ => None,
    });
    table.unwrap_or(qualifier).to_owned()
}

fn is_text(tokens: &[&Token]) -> bool {
    match tokens {
        [.., Token::SingleQuotedString(_)]
        | [.., Token::StringConcat, _]
        | [.., Token::StringConcat, _, Token::Period, _] => true,
        [.., word, kind, Token::RParen] if is_keyword(word, Keyword::AS) => is_word(kind, "text"),
        [inside @ .., Token::RParen] => opening(inside)
            .and_then(|(outside, _)| outside.last())
            .is_some_and(|name| GIVE_TEXT.split(' ').any(|it| is_word(name, it))),
        _ => false,
    }
}

/// The column at `position`, if `outside` is an `insert` up to one of its rows.
fn inserted(mut outside: &[&Token], position: usize) -> Option<ColumnRef> {
    while let [earlier_row @ .., Token::RParen, Token::Comma] = outside {
        outside = opening(earlier_row)?.0;
    }
    match outside {
        [.., word] if !is_keyword(word, Keyword::VALUES) => None,
        [.., Token::Word(table), _] => Some(ColumnRef::Nth(table.value.clone(), position)),
        [listed @ .., Token::RParen, _] => {
            let (head, _) = opening(listed)?;
            match (head.last()?, listed.get(head.len() + 1 + 2 * position)?) {
                (Token::Word(table), Token::Word(name)) => Some(ColumnRef::Named(
                    Some(table.value.clone()),
                    name.value.clone(),
                )),
                _ => None,
            }
        }
        _ => None,
    }
}

/// What comes before the parenthesis that is still open, and how many commas it has had.
fn opening<'s, 't>(mut tokens: &'s [&'t Token]) -> Option<(&'s [&'t Token], usize)> {
    let (mut depth, mut commas) = (0_usize, 0);
    while let [rest @ .., last] = tokens {
        match last {
            Token::LParen if depth == 0 => return Some((rest, commas)),
            Token::LParen => depth -= 1,
            Token::RParen => depth += 1,
            Token::Comma if depth == 0 => commas += 1,
            _ => {}
        }
        tokens = rest;
    }
    None
}

/// Where a parenthesis that was opened before `tokens` is closed.
fn closing(tokens: &[&Token]) -> Option<usize> {
    let mut depth = 1;
    tokens.iter().position(|token| {
        depth += i32::from(**token == Token::LParen) - i32::from(**token == Token::RParen);
        depth == 0
    })
}

fn is_word(token: &Token, text: &str) -> bool {
    matches!(token, Token::Word(word) if word.value.eq_ignore_ascii_case(text))
}
