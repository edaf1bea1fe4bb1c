//! Expressions on their own. The cases in `tests/cases` run them inside jobs.

use super::*;
use crate::bind::{Diagnostic, Param};
use crate::data::scalar::{TextParser, to_text};
use crate::data::{Field, Value, Values, Zone};
use crate::tuning::Tuning;

/// Each field's name, type and values. The second row is all nulls.
const FIELDS: [(&str, Type, [&str; 4]); 7] = [
    ("n", Type::Int, ["7", "", "0", "9223372036854775807"]),
    ("d", Type::Decimal(2), ["1.50", "", "-0.25", "999999999999999999999999999999999999.99"]),
    ("s", Type::String, ["12", "", "x", "é%"]),
    ("day", Type::Date, ["2024-01-31", "", "0001-01-01", "9999-12-31"]),
    ("case", Type::Int, ["1", "", "2", "3"]),
    ("end", Type::Bool, ["true", "", "false", "true"]),
    ("first name", Type::String, ["a", "", "b", "c"]),
];

fn bind(source: &str) -> Result<Expr, Vec<Diagnostic>> {
    let schema = Schema::new(FIELDS.map(|(name, ty, _)| Field::new(name, ty)).into());
    let mut binder = Binder::new(".".into(), Tuning::default());
    binder.params.declared.push(Param { name: "p".into(), ty: Type::String, value: None });
    let source = Located { value: source.to_owned(), ..Located::default() };
    Expr::bind(&source, &schema, &mut binder).map_err(|_| binder.diagnostics)
}

fn batch() -> Batch<'static> {
    let columns = FIELDS.map(|(name, ty, texts)| {
        let texts = Column::new(
            Values::Text(texts.to_vec().into()),
            texts.iter().map(|t| t.is_empty()).collect(),
        );
        TextParser::new(ty, &Zone::UTC).parse_column(name, texts, &mut Vec::new())
    });
    Batch::new(columns.into(), 4)
}

/// Each row's value as text, `null`, or `bad`.
fn results(expr: &Expr, batch: &Batch<'_>) -> Vec<String> {
    let (arena, mut failures) = (Bump::new(), Vec::new());
    let column = expr.evaluate(batch, &arena, &mut failures).unwrap();
    assert!(failures.is_empty() || expr.can_fail(), "{expr:?}");
    let show = |row| match column.get(row) {
        Value::Null if failures.iter().any(|failure| failure.row as usize == row) => "bad".into(),
        Value::Null => "null".into(),
        value => to_text(value, expr.ty(), &Zone::UTC),
    };
    (0..batch.len()).map(show).collect()
}

#[test]
fn a_batch_gives_what_its_rows_give_alone() {
    for (source, expected) in [
        ("n + 1", "8 null 1 bad"),
        ("n % n", "0 null null 0"),
        ("n * 0.5", "3.5 null 0.0 4611686018427387903.5"),
        ("d + 0.01", "1.51 null -0.24 bad"),
        ("d % 0.007", "0.002 null -0.005 0.003"),
        ("d > 1.000000000000000001", "true null false true"),
        ("d in (1.5, 1.501, cast(null as int))", "true null null null"),
        ("n in (case + 6, 0)", "true null true false"),
        ("n between 1 and null", "null null false null"),
        ("n is distinct from 7", "false true true true"),
        ("end is not true", "false true true false"),
        ("end or null", "true null null true"),
        ("null and end", "null null false null"),
        ("s = '12' and cast(s as int) > 1", "true null false false"),
        ("s <> '12' or cast(s as int) > 1", "true null true true"),
        ("coalesce(cast(s as int), 5)", "12 5 bad bad"),
        ("coalesce(n, cast('x' as int))", "7 bad 0 9223372036854775807"),
        ("case when n < 9 then n + 1 when end then 0.5 end", "8.0 null 1.0 0.5"),
        ("case (case) when 1 then d when 2.0 then n else -1 end", "1.50 -1.00 0.00 -1.00"),
        ("case when end then end else not end end", "true null true true"),
        ("greatest(n, case)", "7 null 2 9223372036854775807"),
        ("nullif(n, 0)", "7 null null 9223372036854775807"),
        ("s like '_!%' escape '!'", "false null false true"),
        ("'x12x' like '%' || s || '_'", "true null false false"),
        ("concat(s, \"first name\", '.')", "12a. . xb. é%c."),
        ("day + interval '1 month'", "2024-02-29 null 0001-02-01 bad"),
        ("day > timestamp '2024-01-30 23:59'", "true null false true"),
        ("date_trunc('century', day)", "2000-01-01 null bad 9900-01-01"),
        ("n // (n - 7)", "null null 0 1"),
        ("(-n - 1) // -1", "8 null 1 bad"),
        ("try_cast(s as int)", "12 null null null"),
        ("try_cast(d as int)", "2 null 0 null"),
        ("try_cast(day as timestamp(9)) is null", "false true true true"),
        ("try_cast(n + 1 as string)", "8 null 1 bad"),
        ("try_cast(cast(s as int) as int)", "12 null bad bad"),
        ("day between '2024-01-01' and '2024-01-31 00:00:01'", "true null false false"),
        ("last_day(day)", "2024-01-31 null 0001-01-31 9999-12-31"),
        ("time_bucket('7 months', day)", "2023-12-01 null bad 9999-11-01"),
        ("make_date(2024, n, 31)", "2024-07-31 null bad bad"),
        ("to_timestamp(n)", "1970-01-01T00:00:07Z null 1970-01-01T00:00:00Z bad"),
        ("to_timestamp(-n * 0.000001) is null", "false true false bad"),
        ("lpad(s, n, 'ab')", "ababa12 null  bad"),
        ("left(s, -n - 1) || right(s, -n - 1) || right(s, n)", "12 null  é%"),
        ("string_split(s, '')[-n - 1]", "null null x null"),
        ("trunc(d, -1)", "0 null 0 999999999999999999999999999999999990"),
        ("concat_ws('-', s, null, s)", "12-12  x-x é%-é%"),
        ("json_array(case)", "[1] [null] [2] [3]"),
        ("divide(d, d, 18) = 1", "true null true true"),
    ] {
        let (expr, batch) = (bind(source).unwrap(), batch());
        assert_eq!(results(&expr, &batch).join(" "), expected, "{source}");
        let alone: Vec<_> = (0..4).flat_map(|row| results(&expr, &batch.take(&[row]))).collect();
        assert_eq!(alone.join(" "), expected, "{source}");
        assert!(results(&expr, &batch.take(&[])).is_empty());
    }
}

#[test]
fn each_function_s_example_gives_its_result() {
    for doc in function_docs() {
        assert!(doc.example.contains(doc.name));
        assert_eq!(results(&bind(doc.example).unwrap(), &batch())[0], doc.result, "{}", doc.name);
    }
}

#[test]
fn a_mistake_is_marked_and_says_how_to_fix_it() {
    for (source, marked, advice) in [
        ("lenght(s) > 3", "lenght", "`length`"),
        ("count(*)", "count", "`reduce`"),
        ("prod", "prod", "\"'prod'\""),
        ("hello world", "world", "\"'hello world'\""),
        ("first name || s", "name", "'\"first name\" || s'"),
        ("s = \"GET\"", "\"GET\"", "`'GET'`"),
        ("s = GET", "GET", "`'GET'`"),
        ("n == 1", "==", "`=`"),
        ("end && end", "&&", "`and`"),
        ("1 < n < 3", "<", "`and`"),
        ("s = 'é", "'é", "doubled"),
        ("round(d", "d", "YAML"),
        ("s + s", "s + s", "`||`"),
        ("s || n", "n", "cast(n as string)"),
        ("s > 3", "3", "cast(s as int)"),
        ("day > '31.01.2026'", "'31.01.2026'", "date '2026-01-31'"),
        ("day in ('2026-01-31', 'soon')", "'soon'", "date '2026-01-31'"),
        ("ROW_NUMBER()", "ROW_NUMBER", "`scan`"),
        ("sum(n) over (order by d)", "over", "`scan`"),
        ("position('a' in s)", "s", "`strpos"),
        ("day < current_date", "current_date", "param"),
        ("s = p", "p", "`$p`"),
        ("n in [1, 2]", "[", "`( )`"),
        ("s[1]", "s", "`substr`"),
        ("extract(fortnight from day)", "fortnight", "`isodow`"),
        ("extract(day, day)", ",", "from"),
        ("time_bucket(interval '1 month 1 day', day)", "interval '1 month 1 day'", "mix"),
        ("time_bucket(interval '0 days', day)", "interval '0 days'", "positive"),
        ("json_extract(s, 'a.b')", "'a.b'", "'$.a.b'"),
        ("json_extract(s, '$.a[*]')", "'$.a[*]'", "`explode`"),
        ("json_object('a')", "json_object('a')", "in turn"),
        ("strptime(s, 'yyyy-MM-dd')", "'yyyy-MM-dd'", "%Y-%m-%d"),
        ("list_contains(s, 'a')", "s", "`string_split`"),
        ("day - day", "day - day", "date_diff"),
        ("day + interval '3 fortnights'", "'3 fortnights'", "30 minutes"),
        ("date '2026-02-30'", "date '2026-02-30'", "2026-01-31"),
        ("regexp_matches(s, $p)", "$p", "param"),
        ("date_trunc('d' || 'ay', day)", "'d' || 'ay'", "param"),
        ("regexp_matches(s, 'é(')", "(", "before it"),
        ("round(d, n)", "n", "`2`"),
        ("substr(s)", "substr(s)", "start"),
        ("cast(day as int)", "cast(day as int)", "epoch"),
        ("d * 0.00000000000000001", "d * 0.00000000000000001", "round"),
    ] {
        let [error] = <[_; 1]>::try_from(bind(source).unwrap_err()).unwrap();
        assert_eq!(&source[error.within.clone().unwrap()], marked, "{error:?}");
        assert!(error.help.concat().contains(advice), "{error:?}");
    }
}

#[test]
fn no_advice_is_for_a_function_that_exists() {
    let mut names: Vec<_> = function_docs().iter().map(|doc| doc.name).collect();
    names.extend(elsewhere::names());
    names.sort_unstable();
    assert_eq!(names.windows(2).find(|pair| pair[0] == pair[1]), None);
}

/// Every function, on every mix of fields and extreme literals that it takes.
#[test]
fn no_arguments_make_a_function_panic() {
    let values = ["n", "(-n - 1)", "d", "1e308", "-1", "s", "''", "null", "day", "json_array(s)"];
    let (mut random, batch) = (fastrand::Rng::with_seed(7), batch());
    for doc in function_docs() {
        for _ in 0..150 {
            let picked = (0..random.usize(..4)).map(|_| values[random.usize(..values.len())]);
            let source = format!("{}({})", doc.name, picked.collect::<Vec<_>>().join(", "));
            if let Ok(expr) = bind(&source) {
                let alone = (0..4).flat_map(|row| results(&expr, &batch.take(&[row])));
                assert_eq!(results(&expr, &batch), Vec::from_iter(alone), "{source}");
            }
        }
    }
}

#[test]
fn independent_mistakes_are_all_reported() {
    assert_eq!(bind("uper(nam) = s or s + 1 > $q").unwrap_err().len(), 4);
}

#[test]
fn the_deepest_expressions_fit_a_small_stack() {
    let nestings = [
        ("(", "n", ")"),
        ("abs(", "n", ")"),
        ("", "n", " % 5"),
        ("", "end", " or end"),
        ("not ", "end", ""),
        ("end not in (", "end", ")"),
        ("coalesce(", "n", ", 0.5)"),
        ("try_cast(", "n", " as float)"),
        ("cast(", "n", " as float)"),
        ("case when end then ", "n", " else 0.5 end"),
    ];
    let check = move || {
        for (open, middle, close) in nestings {
            let nest = |depth| format!("{}{middle}{}", open.repeat(depth), close.repeat(depth));
            assert_eq!(results(&bind(&nest(200)).unwrap(), &batch()).len(), 4);
            for depth in [201, 3000] {
                assert!(bind(&nest(depth)).unwrap_err()[0].message.contains("200 levels"));
            }
        }
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(check).unwrap().join().unwrap();
}

#[test]
fn random_tokens_bind_or_are_refused_in_place() {
    let tokens: Vec<&str> = "n d s day case end when then else null not and or is in like between \
        ( ( ) ) , + - * / % || = < :: 1 0.5 1e308 'é' '%' '1d' interval date cast as int $p \
        [ ] // try_cast( extract( from time_bucket( json_array( json_extract( lpad( trunc( \
        coalesce( round( substr( epoch( greatest( \" ' . é"
        .split_whitespace()
        .collect();
    let (mut random, batch) = (fastrand::Rng::with_seed(5), batch());
    for _ in 0..10_000 {
        let picked = (0..random.usize(..7)).map(|_| tokens[random.usize(..tokens.len())]);
        let source = picked.collect::<Vec<_>>().join(" ");
        match bind(&source) {
            Ok(expr) => assert_eq!(results(&expr, &batch).len(), 4),
            Err(errors) => assert!(source.get(errors[0].within.clone().unwrap()).is_some()),
        }
    }
}

#[test]
fn it_tells_what_it_reads() {
    let source = "s = 'n' and \"a.b\" > 1 or s is null or true";
    assert_eq!(Expr::field_names(source), ["s", "a.b"]);
    let expr = bind("s = 'x' or n > 1 and s = $p").unwrap();
    assert_eq!((expr.reads(), expr.can_fail()), (vec![0, 2], false));
    assert_eq!(expr.matching(&batch(), &mut Vec::new()), [2]);
}
