version: 1
name: tryton
description: Records of any model in a Tryton ERP
vars:
  url: {description: "The server, such as https://erp.example.com"}
  database: {description: The name of the database}
base_url: "{{vars.url}}/{{vars.database}}/"
# Only in this version does Tryton say which kind of error it met.
json_rpc_version: 1

auth:
  password:
    type: custom
    ask: [username, password]
    request:
      # Only a server before 8.0 answers here, and only later ones have `rpc/` in their paths.
      - url: "{{vars.url}}/"
        optional: true
        json: {id: 1, method: common.server.version, params: []}
        capture: {old_version: result}
      - url: &endpoint "{{vars.url}}/{{vars.database}}/{{#unless session.old_version}}rpc/{{/unless}}"
        json:
          id: 1
          method: common.db.login
          params: ["{{secret.username}}", {password: "{{secret.password}}"}]
        capture:
          token: result && base64(concat(secret.username, ':', result[0], ':', result[1]))
      # Prices, accounts and terms belong to a company, and a call that names none reads them as null.
      - &preferences
        url: *endpoint
        headers: {Authorization: "Session {{session.token}}"}
        json: {id: 1, method: model.res.user.get_preferences, params: [true, {}]}
        capture: {context: result}
    # The user may switch to another company at any time.
    expires_in: "`300`"
    refresh: *preferences
    base_url: *endpoint
    send: {header.Authorization: "Session {{session.token}}"}

# An error is a list: its kind and its details, or else a message alone.
response:
  errors:
    PERMISSION_DENIED: error[0] == 'AccessError'
    VALIDATION_ERROR: contains(['UserError', 'UserWarning'], error[0]) || starts_with(error[0], `"'"`)
    CONFLICT: error[0] == 'ConcurrencyException'
  # A warning's words come after its key. A name that Tryton does not know comes back alone, in quotes.
  message: >-
    error[0] == 'UserWarning' && error[1][1]
    || starts_with(error[0], `"'"`) && concat('there is no model or field ', error[0])

check: {tool: count_records, arguments: {model: ir.lang}}

tools:
  list_models:
    operation: RPC model.ir.model.search_read
    effect: read
    description: Find the models, which are the kinds of record, such as party.party or sale.sale.
    only_mapped: true
    inputs:
      contains: {type: string, default: "", description: A word in the model's name or label.}
    with:
      body: "[`[]`, `0`, `500`, [['name', 'ASC'], ['id', 'ASC']], ['name', 'string'], session.context || `{}`]"
      # Before 7.6, a model's name was `model` and its label was `name`.
      body[0]: >-
        ['OR', ['name', 'ilike', concat('%', args.contains, '%')],
        [session.old_version && !contains(['7.6', '7.8'], session.old_version) && 'model' || 'string',
        'ilike', concat('%', args.contains, '%')]]
      body[4][1]: session.old_version && !contains(['7.6', '7.8'], session.old_version) && 'model' || 'string'
    paginate: &pages {style: offset, param: "body[1]", size: "body[2]"}
    output_mapping: {model: model || name, label: string || name}

  describe_model:
    operation: RPC model.{model}.fields_get
    effect: read
    description: List a model's fields, with their types, choices and related models.
    only_mapped: true
    input_mapping: &model
      model:
        to: path.model
        schema: {type: string, pattern: "^[a-z0-9_.-]+$"}
        description: A model's name, such as party.party.
    with: {body: "[`[]`, session.context || `{}`]"}
    output_mapping: >-
      values(@)[].{name: name, type: type, label: string, required: required, readonly: readonly,
      relation: relation, choices: selection}

  search_records:
    operation: RPC model.{model}.search_read
    effect: read
    description: Find records of a model, and read their fields.
    only_mapped: true
    input_mapping: *model
    inputs:
      domain: &domain
        type: array
        default: []
        description: >-
          Conditions that must all hold, each [field, operator, value], as in [["name", "ilike", "%acme%"]].
          Operators: = != < <= > >= like ilike in "not in". `ilike` needs its own % signs.
          Start a list with "OR" for any of them. A dot follows a relation: "party.name".
          A date is {"__class__": "date", "year": 2026, "month": 5, "day": 30}.
      fields:
        type: array
        items: {type: string}
        default: [rec_name]
        description: The fields to read, from describe_model. A dot follows a relation.
      order:
        type: array
        items: {type: array, items: {type: string}}
        default: [[id, ASC]]
        description: Pairs of a field and ASC or DESC.
      page_size: {type: integer, minimum: 1, maximum: 1000, default: 200}
      context: &context
        type: object
        default: {}
        description: >-
          Adds to the user's own company and language, such as {"active_test": false} for archived
          records too, or {"company": 2}.
    with:
      # Without the id, rows that tie come in another order for each page.
      body: "[tag_decimals(args.domain), `0`, args.page_size, append(args.order, ['id', 'ASC']), args.fields]"
      body[5]: &in_context merge(session.context || `{}`, args.context)
    paginate: *pages

  count_records:
    operation: RPC model.{model}.search_count
    effect: read
    description: Count the records of a model that fit a domain.
    only_mapped: true
    input_mapping: *model
    inputs:
      domain: {type: array, default: [], description: As for search_records.}
      context: *context
    with: {body: "[tag_decimals(args.domain), `0`, `null`]", "body[3]": *in_context}
    output_mapping: {count: "@"}

  create_record:
    operation: RPC model.{model}.create
    effect: write
    description: Create one record.
    only_mapped: true
    input_mapping: *model
    inputs:
      values: &values
        type: object
        description: >-
          By field name. A relation is its id, and an amount is a number.
          A list of lines takes actions: [["create", [{...}]], ["add", [id]]].
      context: *context
    # Amounts must be decimals. Any other field takes one too, but Tryton computes with a quantity as it is given.
    with: {body: "[[tag_decimals(args.values, 'quantity')]]", "body[1]": *in_context}
    output_mapping: {id: "[0]"}
    undo: {tool: delete_record, with: {id: result.id, context: args.context}}

  update_record:
    operation: RPC model.{model}.write
    effect: write
    description: Change fields of one record.
    only_mapped: true
    input_mapping: *model
    inputs:
      id: {type: integer}
      values: *values
      context: *context
    # Tryton reports success for an id that no record has.
    must_find: &record
      id: record
      operation: RPC model.{model}.search
      effect: read
      with:
        body: "[[['id', '=', args.id]], `0`, `1`, `null`]"
        body[4]: "merge(session.context || `{}`, args.context, {active_test: `false`})"
    with: {body: "[[args.id], tag_decimals(args.values, 'quantity')]", "body[2]": *in_context}
    output_mapping: {updated: "`true`"}
    before:
      tool: search_records
      with:
        domain: "[['id', '=', args.id]]"
        fields: append(keys(args.values), 'rec_name')
        context: "merge(args.context, {active_test: `false`})"
      record: items[0]
      values: values

  delete_record:
    operation: RPC model.{model}.delete
    effect: destructive
    description: Delete one record.
    only_mapped: true
    input_mapping: *model
    inputs:
      id: {type: integer}
      context: *context
    must_find: *record
    with: {body: "[[args.id]]", "body[1]": *in_context}
    output_mapping: {deleted: "`true`"}
    before:
      tool: search_records
      with: {domain: "[['id', '=', args.id]]", context: "merge(args.context, {active_test: `false`})"}
      record: items[0]

  # It can reach any method, so it counts as the worst of them.
  call_method:
    operation: RPC model.{model}.{method}
    effect: destructive
    description: Call any other method of a model, such as a button like `confirm` or `post`.
    only_mapped: true
    input_mapping:
      <<: *model
      method: {to: path.method, schema: {type: string, pattern: "^[a-z0-9_]+$"}}
    inputs:
      arguments: {type: array, default: [], description: "In order. A button takes one list of ids: [[17]]."}
      context: *context
    with: {body: "append(args.arguments, merge(session.context || `{}`, args.context))"}
