//! Amounts and times, as expressions read them.

use crate::support::*;

/// What `expression` makes of `reply`.
fn mapped(reply: Value, expression: &str) -> Ran {
    let machine = Machine::with(Api::start(move |_| Reply::json(reply.clone())));
    let tools = json!({"it": {"operation": "op", "output_mapping": expression}});
    let source = machine.connector(&one("get", "/rows", json!({})), &format!("tools: {tools}"));
    machine.call(source, "it", json!({}))
}

#[test]
fn amounts_that_come_as_text_are_ordered_and_added_as_numbers() {
    let tryton = |digits| json!({"__class__": "Decimal", "decimal": digits});
    let reply = json!({
        "texts": ["950.00", "12000.00", "-3000.5"],
        "objects": [tryton("9.5"), tryton("12.90")],
        "codes": ["950", "12000", "A7"],
    });
    let expression = "[texts[?@ > `1000`], texts[?@ < '1000'], sort(texts), max(texts), \
                      to_string(sum(texts)), to_string(sum(objects)), max(objects).decimal, \
                      sort(codes), texts[?@ == '950']]";
    assert_eq!(
        mapped(reply, expression).ok().json(),
        json!([
            ["12000.00"],
            ["950.00", "-3000.5"],
            ["-3000.5", "950.00", "12000.00"],
            "12000.00",
            "9949.50",
            "22.40",
            "12.90",
            ["12000", "950", "A7"],
            []
        ])
    );
}

#[test]
fn an_amount_that_cannot_be_read_is_not_left_out_in_silence() {
    let ran = mapped(json!(["900", "1,200.00"]), "length([?@ > `1000`])");
    assert!(ran.code == 1 && ran.out.contains("1,200.00"), "{ran:?}");
}

#[test]
fn a_time_near_1970_is_read_in_its_own_unit() {
    let reply = json!({"born": 44_582_400_000_i64, "older": -63_187_200_000_i64, "now": 1_717_084_800, "odd": 9_999_999_999_i64});
    let expression =
        "[iso_date(born), iso_date(older), iso_date(now), iso_date(now, 'ms'), iso_date(odd, 's')]";
    assert_eq!(
        mapped(reply.clone(), expression).ok().json(),
        json!([
            "1971-06-01T00:00:00Z",
            "1967-12-31T16:00:00Z",
            "2024-05-30T16:00:00Z",
            "1970-01-20T20:58:04.8Z",
            "2286-11-20T17:46:39Z"
        ])
    );
    let ran = mapped(reply, "iso_date(odd)");
    assert!(ran.code == 1 && ran.out.contains("'ms'"), "{ran:?}");
}

#[test]
fn twelve_digits_are_a_minute_unless_they_are_a_midnight_in_milliseconds() {
    let reply = json!({"posted": 202_405_301_200_i64, "born": 201_312_000_000_i64});
    assert_eq!(
        mapped(reply, "[iso_date(posted), iso_date(born)]")
            .ok()
            .json(),
        json!(["2024-05-30T12:00:00", "1976-05-19T00:00:00Z"])
    );
}

#[test]
fn trytons_amounts_and_dates_compare_in_a_filter() {
    let reply = json!([{
        "due": {"__class__": "date", "year": 2026, "month": 4, "day": 1},
        "price": {"__class__": "Decimal", "decimal": "11.250"},
    }]);
    let filter = "length([?due < '2026-12-31' && due == '2026-04-01' && price == `11.25`])";
    assert_eq!(mapped(reply, filter).ok().json(), 1);
}

#[test]
fn a_time_is_neither_before_nor_after_its_own_day() {
    let times = json!([
        "2026-03-30T10:00:00Z",
        "2026-03-31 10:00:00",
        "2026-04-01T00:00:00Z"
    ]);
    let counts =
        "[length([?@ <= '2026-03-31']), length([?@ < '2026-03-31']), length([?@ > '2026-03-31'])]";
    assert_eq!(mapped(times, counts).ok().json(), json!([2, 1, 1]));
}
