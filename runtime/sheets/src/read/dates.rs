//! Dates as people write them, and as spreadsheets count them.

use std::ops::Range;

use calamine::{ExcelDateTime, ExcelDateTimeType};
use jiff::civil::{Date, Time};

use super::{
    cell::{Meaning, narrowed},
    options::DateOrder,
};

/// In English, German, French, Spanish, Italian, Dutch and Portuguese.
const MONTHS: [&str; 12] = [
    "january januar jänner janvier enero gennaio januari janeiro",
    "february februar février febrero febbraio februari fevereiro",
    "march märz mrz mars marzo maart mrt março",
    "april avril abril aprile",
    "may mai mayo maggio mei maio",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
];
/// Words that add nothing to a date.
const FILLERS: &str = "st nd rd th er of de at t 年 月 日 号 년 월 일 mon tue wed thu fri sat sun monday tuesday \
    wednesday thursday friday saturday sunday";
const CHINESE_DIGITS: &str = "〇一二三四五六七八九";
/// The day counts of the years 1954 to 2119. Any other bare number is more likely a mistake.
const LIKELY_SERIALS: Range<f64> = 20_000.0..80_000.0;
/// A year of two digits is in the last century from this one on.
const FIRST_YEAR_OF_1900S: i16 = 70;

/// A workbook's own date or time, in ISO 8601.
pub(super) fn of_serial(serial: &ExcelDateTime) -> String {
    if serial.is_duration() || serial.as_f64() < 1.0 {
        let sign = if serial.as_f64() < 0.0 { "-" } else { "" };
        let seconds = (serial.as_f64().abs() * 86_400.0).round() as u64;
        return format!(
            "{sign}{:02}:{:02}:{:02}",
            seconds / 3600,
            seconds / 60 % 60,
            seconds % 60
        );
    }
    let (year, month, day, hour, minute, second, milli) = serial.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    match (hour, minute, second, milli) {
        (0, 0, 0, 0) => date,
        (.., 0) => format!("{date}T{hour:02}:{minute:02}:{second:02}"),
        _ => format!("{date}T{hour:02}:{minute:02}:{second:02}.{milli:03}"),
    }
}

/// What `text` stands for, in ISO 8601. `is_1904` says where the file's day counts start.
pub(super) fn meaning(text: &str, is_1904: bool) -> Meaning<DateOrder> {
    let text = narrowed(text);
    if let Ok(days) = text.parse::<f64>()
        && LIKELY_SERIALS.contains(&days)
    {
        let serial = ExcelDateTime::new(days, ExcelDateTimeType::DateTime, is_1904);
        return Meaning::Certain(of_serial(&serial));
    }
    spelled(&with_arabic_digits(&text).to_lowercase()).unwrap_or(Meaning::ByWay(Vec::new()))
}

fn spelled(text: &str) -> Option<Meaning<DateOrder>> {
    let (date, time) = without_time(text)?;
    let mut numbers = Vec::new();
    let mut month = None;
    for word in words(date) {
        if word.starts_with(|c: char| c.is_ascii_digit()) {
            numbers.push(word);
        } else if !FILLERS.split(' ').any(|filler| filler == word)
            && month.replace(month_named(word)?).is_some()
        {
            return None;
        }
    }
    let iso = |year, month, day| Some(format!("{}{time}", day_of(year, month, day)?));
    let certain = match (month, numbers.as_slice()) {
        (None, &[all]) if all.len() == 8 => iso(all.get(..4)?, all.get(4..6)?, all.get(6..)?),
        (None, &[year, month, day]) if year.len() == 4 || date.contains(['年', '년']) => {
            iso(year, month, day)
        }
        (None, &[a, b, c]) => {
            let ways = [
                (DateOrder::Dmy, iso(c, b, a)),
                (DateOrder::Mdy, iso(c, a, b)),
                (DateOrder::Ymd, iso(a, b, c)),
            ];
            let valid = ways
                .into_iter()
                .filter_map(|(order, iso)| Some((order, iso?)));
            return Some(Meaning::ByWay(valid.collect()));
        }
        (Some(month), &[first, last]) => {
            let (year, day) = if first.len() == 4 {
                (first, last)
            } else {
                (last, first)
            };
            day_of(year, &month.to_string(), day).map(|day| format!("{day}{time}"))
        }
        _ => None,
    };
    certain.map(Meaning::Certain)
}

/// The runs of digits, and the runs of letters.
fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start_matches([' ', '.', ',', '/', '-']);
        let is_a_number = text.chars().next()?.is_ascii_digit();
        let ends = |c: char| c.is_ascii_digit() != is_a_number || " .,/-".contains(c);
        let (word, rest) = text.split_at_checked(text.find(ends).unwrap_or(text.len()))?;
        text = rest;
        Some(word)
    })
}

/// By its name, or by a start of three letters or more that fits no other month.
fn month_named(word: &str) -> Option<usize> {
    let fits = |names: &str| word.len() >= 3 && names.split(' ').any(|name| name.starts_with(word));
    let mut months = (1..).zip(MONTHS).filter(|(_, names)| fits(names));
    let (month, _) = months.next()?;
    months.next().is_none().then_some(month)
}

fn day_of(year: &str, month: &str, day: &str) -> Option<Date> {
    let year = match (year.len(), year.parse::<i16>().ok()?) {
        (2, year) if year < FIRST_YEAR_OF_1900S => 2000 + year,
        (2, year) => 1900 + year,
        (4, year) => year,
        _ => return None,
    };
    Date::new(year, month.parse().ok()?, day.parse().ok()?).ok()
}

/// The date's part of `text`, and its time as it follows a date in ISO 8601. A bare midnight is how
/// exports write a date, so it is no time.
fn without_time(text: &str) -> Option<(&str, String)> {
    let Some((before, _)) = text.split_once([':', '时', '時']) else {
        return Some((text, String::new()));
    };
    let date = before.trim_end_matches(|c: char| c.is_ascii_digit());
    let rest = text
        .strip_prefix(date)?
        .replace(['时', '時', '分'], ":")
        .replace('秒', "");
    let end = rest.find(|c: char| !c.is_ascii_digit() && !":.".contains(c));
    let (clock, suffix) = rest.split_at_checked(end.unwrap_or(rest.len()))?;
    let (date, suffix) = match date.trim_end().rsplit_once(['上', '下']) {
        Some((day, "午")) if date.contains('下') => (day, "pm"),
        Some((day, "午")) => (day, "am"),
        _ => (date, suffix.trim()),
    };
    let (hour, minutes) = clock.trim_end_matches(':').split_once(':')?;
    let (hour, zone) = match (hour.parse::<u8>().ok()?, suffix) {
        (hour @ 1..=12, "am") => (hour % 12, ""),
        (hour @ 1..=12, "pm") => (hour % 12 + 12, ""),
        (hour, "z" | "utc" | "gmt") => (hour, "Z"),
        (hour, zone) if zone.is_empty() || is_an_offset(zone) => (hour, zone),
        _ => return None,
    };
    let time: Time = format!("{hour:02}:{minutes}").parse().ok()?;
    if time == Time::midnight() && zone.is_empty() {
        return Some((date, String::new()));
    }
    Some((date, format!("T{time}{zone}")))
}

/// Such as `+02:00`.
pub(crate) fn is_an_offset(text: &str) -> bool {
    text.strip_prefix(['+', '-']).is_some_and(|clock| {
        let digits = clock.replacen(':', "", 1);
        matches!(digits.len(), 2 | 4) && digits.bytes().all(|byte| byte.is_ascii_digit())
    })
}

/// `二〇二六年三月二十五日` becomes `2026年3月25日`.
fn with_arabic_digits(text: &str) -> String {
    let digit_of = |c: char| {
        let c = if matches!(c, '零' | '○') { '〇' } else { c };
        let mut digits = ('0'..='9').zip(CHINESE_DIGITS.chars());
        digits.find_map(|(digit, chinese)| (chinese == c).then_some(digit))
    };
    if text.is_ascii() {
        return text.to_owned();
    }
    let mut arabic = String::new();
    let mut rest = text.chars().peekable();
    while let Some(c) = rest.next() {
        if c != '十' {
            arabic.push(digit_of(c).unwrap_or(c));
            continue;
        }
        if !arabic.ends_with(|c: char| c.is_ascii_digit()) {
            arabic.push('1');
        }
        if rest.peek().copied().and_then(digit_of).is_none() {
            arabic.push('0');
        }
    }
    arabic
}
