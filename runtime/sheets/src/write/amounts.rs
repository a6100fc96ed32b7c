//! Which columns of text hold amounts. Many APIs give money as text, and only a name tells such a
//! `1.10` from a version or an account. In doubt it stays text, which loses nothing.

use std::collections::HashMap;

use super::looks::is_a_decimal;

/// A name's last word says what it is: a `list_price` is an amount, and a `price_list` is not.
const LAST_WORDS: &str =
    "tax vat sum net gross debit credit fee rate discount paid due residual value qty";
/// These also end a compound, such as `subtotal` or `Nettopreis`.
const ENDINGS: &str = "amount price priceunit total cost balance salary revenue quantity weight \
    betrag preis saldo montant prix importe precio 额 价 价格 费 费用";
/// These may follow, as in `amount_untaxed` or `Price (EUR)`.
const QUALIFIERS: &str = "untaxed signed incl excl ht ttc unitaire unitario eur usd gbp chf cny 元";

pub(super) fn are_amounts<'t>(name: &str, texts: impl Iterator<Item = &'t str> + Clone) -> bool {
    is_an_amounts_name(name)
        && texts.clone().all(is_a_decimal)
        && texts.clone().any(|text| text.contains('.'))
        && stay_distinct(texts)
}

fn is_an_amounts_name(name: &str) -> bool {
    let mut spaced = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    let spaced = spaced.to_lowercase();
    let is_in = |list: &str, word: &str| list.split(' ').any(|it| it == word);
    let words = spaced.split(|c: char| !c.is_alphanumeric());
    let words = Vec::from_iter(words.filter(|it| !it.is_empty() && !is_in(QUALIFIERS, it)));
    let joined = words.concat();
    words.last().is_some_and(|last| is_in(LAST_WORDS, last))
        || ENDINGS.split(' ').any(|ending| joined.ends_with(ending))
}

/// `4100.1` beside `4100.10` shows that the last zero means something.
fn stay_distinct<'t>(texts: impl Iterator<Item = &'t str>) -> bool {
    let mut spellings = HashMap::new();
    let mut fractions = texts.filter(|text| text.contains('.'));
    fractions.all(|text| {
        let number = text.trim_end_matches('0');
        number.ends_with('.') || *spellings.entry(number).or_insert(text) == text
    })
}
