//! A database: three tools to explore it with, and the statements that connector.yaml names.
//!
//! Nothing connects to it here. Its schema is read when a tool is called, so it is never stale.

use std::{fs::File, io::Read, path::Path};

use tenon_bundle::{
    AuthMethod, Effect, Extra, Field, Request, Shape, ShapeId, Type,
    sql::{DatabaseAddress, Dialect, SqlError, SqlRequest, SqlStatement},
    text::clip,
};

use super::SpecInput;
use crate::{
    config::keys::ToolConfig,
    diagnostics::{Code, Diagnostic, Place},
    ir::{AddShape, Api, Input, Operation},
    source::{Language, Origin},
};

const SQLITE_HEADER: &[u8; 16] = b"SQLite format 3\0";
const SQLITE_ENDINGS: [&str; 4] = ["db", "db3", "sqlite", "sqlite3"];

/// A tool of connector.yaml that has `sql`.
pub struct WrittenStatement<'c> {
    pub tool: &'c str,
    pub sql: &'c str,
    pub config: &'c ToolConfig,
    pub place: Place,
}

/// The database that `origin` names, if it names one.
pub fn locate(origin: &Origin, named_at: Place) -> Option<Result<DatabaseAddress, Diagnostic>> {
    let address = match origin {
        Origin::Database(address) => address.clone(),
        // Reading a pipe here would take its first bytes from the other front ends.
        Origin::File(path) if path.is_file() && is_sqlite(path) => DatabaseAddress::of_file(path),
        Origin::File(path) if path.is_file() && is_named_as_sqlite(path) => {
            let fault = Code::NotASpec.at(named_at, format!("{origin} is not a SQLite database"));
            let hint = "check the path; an empty or an encrypted file cannot be read";
            return Some(Err(fault.hint(hint)));
        }
        _ => return None,
    };
    Some(address.map_err(|cause| Code::NotASpec.at(named_at, cause.to_string())))
}

fn is_sqlite(path: &Path) -> bool {
    let mut start = [0; SQLITE_HEADER.len()];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && start == *SQLITE_HEADER
}

fn is_named_as_sqlite(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default();
    SQLITE_ENDINGS
        .iter()
        .any(|it| ending.eq_ignore_ascii_case(it))
}

pub fn read(input: &SpecInput<'_>) -> Result<Api, Diagnostic> {
    let Language::Database(address) = &input.spec.language else {
        return Err(Code::NotASpec.at(Place::Nowhere, "this is not a database"));
    };
    let dialect = address.dialect;
    let mut api = Api {
        title: format!("{} database", dialect.label()),
        base_url: Some(address.url().to_string()),
        database: Some(dialect),
        ..Api::empty()
    };
    if dialect != Dialect::Sqlite {
        api.auth.push(AuthMethod::basic("password"));
    }
    api.operations = vec![
        search_tables(&mut api.shapes),
        describe_tables(&mut api.shapes),
        query(dialect, &mut api.shapes),
    ];
    for statement in input.statements {
        let operation = named(dialect, statement, &mut api.shapes);
        let operation = input.diagnostics.ok(operation);
        api.written.insert(statement.tool.to_owned(), operation);
    }
    Ok(api)
}

fn search_tables(shapes: &mut Vec<Shape>) -> Operation {
    let about = "A few wordings, in the language of the schema. With none, all names are listed.";
    let queries = Field::optional("queries", texts(about, shapes));
    let description = "Find tables and views by their names, columns and comments.";
    let request = SqlRequest::SearchTables;
    operation("search_tables", description, request, vec![queries], shapes)
}

fn describe_tables(shapes: &mut Vec<Shape>) -> Operation {
    let names = required("names", texts("Tables or views.", shapes));
    let description = "Give the columns, types, comments, keys and rough size of tables. \
        Read this before you query them, and heed its notes.";
    let request = SqlRequest::DescribeTables;
    operation("describe_tables", description, request, vec![names], shapes)
}

fn query(dialect: Dialect, shapes: &mut Vec<Shape>) -> Operation {
    let sql = Shape::of_type(Type::String).described("One statement, with `:name` for each value.");
    let params = Shape {
        extra: Extra::Allowed(ShapeId::ANYTHING),
        ..Shape::of_type(Type::Object)
    };
    let params = params.described("The value of each `:name`. A list fits `in (:name)`.");
    let fields = vec![
        required("sql", shapes.add(sql)),
        Field::optional("params", shapes.add(params)),
    ];
    let description = format!(
        "Run one {} statement that reads, and give all its rows. Filter and add up in SQL.",
        dialect.label()
    );
    Operation {
        reply: Some(rows(shapes)),
        ..operation("query", &description, SqlRequest::Query, fields, shapes)
    }
}

/// A parameter that the tool's `inputs` describe is left to them. Any other is a field of the body,
/// which the tool can map or fix, and which is otherwise offered as it is.
fn named(
    dialect: Dialect,
    written: &WrittenStatement<'_>,
    shapes: &mut Vec<Shape>,
) -> Result<Operation, Diagnostic> {
    let config = written.config;
    let effect = config.effect.unwrap_or(Effect::Read);
    let statement = match effect {
        Effect::Read => SqlStatement::reading(dialect, written.sql),
        _ => SqlStatement::new(dialect, written.sql),
    };
    let statement = statement.map_err(|cause| {
        let fault = Code::InvalidValue.at(written.place, cause.to_string());
        match cause {
            SqlError::NotARead(_) => fault.hint("if it is meant to write, add `effect: write`"),
            _ => fault.hint(format!("write one {} statement", dialect.label())),
        }
    })?;
    let scalar = shapes.add(Shape {
        types: vec![Type::String, Type::Number, Type::Boolean],
        ..Shape::default()
    });
    let mut fields = Vec::new();
    for name in statement.parameters() {
        if !config.inputs.contains_key(name) || config.with.contains_key(&format!("body.{name}")) {
            fields.push(required(name, scalar));
        }
    }
    let on_one_line = Vec::from_iter(written.sql.split_whitespace()).join(" ");
    let description = format!("Runs `{}`", clip(&on_one_line, 400));
    let request = SqlRequest::Named(written.sql.to_owned());
    let mut operation = operation(written.tool, &description, request, fields, shapes);
    operation.place = written.place;
    operation.id = None;
    operation.effect = effect;
    operation.reply = Some(if effect == Effect::Read {
        rows(shapes)
    } else {
        "POST".clone_into(&mut operation.method);
        let count = shapes.add(Shape::of_type(Type::Integer));
        let result = rows(shapes);
        let fields = vec![
            required("rows_affected", count),
            Field::optional("items", items(shapes)),
            Field::optional("total", count),
            Field::optional("more", shapes.add(Shape::array(Some(result)))),
        ];
        shapes.add(Shape::object(fields))
    });
    Ok(operation)
}

fn operation(
    name: &str,
    description: &str,
    request: SqlRequest,
    fields: Vec<Field>,
    shapes: &mut Vec<Shape>,
) -> Operation {
    let mut inputs = Vec::new();
    if !fields.is_empty() {
        inputs.push(Input::body(shapes.add(Shape::object(fields))));
    }
    Operation {
        id: Some(name.to_owned()),
        name: name.to_owned(),
        method: "GET".to_owned(),
        summary: crate::prose::first_sentence(description),
        description: description.to_owned(),
        inputs,
        ..Operation::new(format!("SQL {name}"), Effect::Read, Request::Sql(request))
    }
}

fn required(name: &str, shape: ShapeId) -> Field {
    Field {
        required: true,
        ..Field::optional(name, shape)
    }
}

fn texts(description: &str, shapes: &mut Vec<Shape>) -> ShapeId {
    let text = shapes.add(Shape::of_type(Type::String));
    shapes.add(Shape::array(Some(text)).described(description))
}

fn items(shapes: &mut Vec<Shape>) -> ShapeId {
    let row = shapes.add(Shape {
        extra: Extra::Allowed(ShapeId::ANYTHING),
        ..Shape::of_type(Type::Object)
    });
    shapes.add(Shape::array(Some(row)))
}

fn rows(shapes: &mut Vec<Shape>) -> ShapeId {
    let items = required("items", items(shapes));
    let total = required("total", shapes.add(Shape::of_type(Type::Integer)));
    shapes.add(Shape::object(vec![items, total]))
}
