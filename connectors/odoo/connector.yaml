version: 1
name: odoo
description: Records of any model in an Odoo ERP
vars:
  url: {description: "The server, such as https://erp.example.com"}
  database: {description: The name of the database}
# Of Odoo's interfaces, only this one takes both an API key and a password.
base_url: "{{vars.url}}/jsonrpc"

auth:
  password:
    type: custom
    # An API key serves as the password.
    ask: [username, password]
    request:
      url: "{{vars.url}}/jsonrpc"
      json:
        jsonrpc: "2.0"
        id: 1
        method: call
        params:
          service: common
          method: authenticate
          args: ["{{vars.database}}", "{{secret.username}}", "{{secret.password}}", {}]
    # A refusal is the result `false`.
    capture: {user: result || null}
    send:
      body.args[1]: "{{number session.user}}"
      body.args[2]: "{{secret.password}}"

response:
  errors:
    AUTH_REQUIRED: error.data.name == 'odoo.exceptions.AccessDenied'
    PERMISSION_DENIED: error.data.name == 'odoo.exceptions.AccessError'
    RESOURCE_NOT_FOUND: error.data.name == 'odoo.exceptions.MissingError'
    VALIDATION_ERROR: >-
      contains(['odoo.exceptions.UserError', 'odoo.exceptions.ValidationError', 'builtins.ValueError',
      'builtins.KeyError', 'builtins.TypeError'], error.data.name)

check: {tool: count_records, arguments: {model: res.lang}}

# Every call is execute_kw(database, user, password, model, method, arguments, named arguments).
tools:
  list_models:
    operation: RPC call
    identity: ir.model.search_read
    effect: read
    description: Find the models, which are the kinds of record, such as res.partner or sale.order.
    only_mapped: true
    inputs:
      contains: {type: string, default: "", description: A word in the model's name or label.}
    fixed: &execute_kw
      body.service: object
      body.method: execute_kw
      body.args[0]: "{{vars.database}}"
    with:
      body.args[3]: "'ir.model'"
      body.args[4]: "'search_read'"
      body.args[5]: "[['|', ['model', 'ilike', args.contains], ['name', 'ilike', args.contains], ['transient', '=', `false`]]]"
      body.args[6]: "{fields: ['model', 'name'], order: 'model', limit: `500`}"
    paginate: &pages {style: offset, param: "body.args[6].offset", size: "body.args[6].limit"}
    output_mapping: {model: model, label: name}

  describe_model:
    operation: RPC call
    identity: "{model}.fields_get"
    effect: read
    description: List a model's fields, with their types, choices and related models.
    only_mapped: true
    inputs:
      model: &model {type: string, pattern: "^[a-z0-9_.]+$", description: "A model's name, such as res.partner."}
    fixed: *execute_kw
    with:
      body.args[3]: args.model
      body.args[4]: "'fields_get'"
      body.args[5]: "`[]`"
      body.args[6]: "{attributes: ['type', 'string', 'required', 'readonly', 'relation', 'selection']}"

  search_records:
    operation: RPC call
    identity: "{model}.search_read"
    effect: read
    description: Find records of a model, and read their fields.
    only_mapped: true
    inputs:
      model: *model
      domain:
        type: array
        default: []
        description: >-
          Conditions that must all hold, each [field, operator, value], as in [["name", "ilike", "acme"]].
          Operators: = != < <= > >= ilike in "not in" child_of. "|" before two conditions means either,
          and "!" before one means not. A dot follows a relation: "partner_id.name". A date is "2026-05-30".
      fields:
        type: array
        items: {type: string}
        default: [display_name]
        description: The fields to read, from describe_model. A relation comes as [id, name], and no value as false.
      order: {type: string, default: id, description: Such as "date desc, id".}
      page_size: {type: integer, minimum: 1, maximum: 1000, default: 200}
      context: &context
        type: object
        default: {}
        description: 'Such as {"active_test": false} for archived records too, or {"lang": "de_DE"}.'
    fixed: *execute_kw
    with:
      body.args[3]: args.model
      body.args[4]: "'search_read'"
      body.args[5]: "[args.domain]"
      body.args[6]: "{fields: args.fields, order: args.order, limit: args.page_size, context: args.context}"
    paginate: *pages

  count_records:
    operation: RPC call
    identity: "{model}.search_count"
    effect: read
    description: Count the records of a model that fit a domain.
    only_mapped: true
    inputs:
      model: *model
      domain: &domain {type: array, default: [], description: As for search_records.}
      context: *context
    fixed: *execute_kw
    with:
      body.args[3]: args.model
      body.args[4]: "'search_count'"
      body.args[5]: "[args.domain]"
      body.args[6]: "{context: args.context}"
    output_mapping: {count: "@"}

  group_records:
    operation: RPC call
    identity: "{model}.read_group"
    effect: read
    description: Have Odoo count and total the records of a model by group, such as unpaid amounts by customer.
    only_mapped: true
    inputs:
      model: *model
      domain: *domain
      group_by: {type: array, items: {type: string}, description: 'Fields, such as "partner_id" or "date:month".'}
      aggregates:
        type: array
        items: {type: string}
        default: []
        description: 'Such as "amount_total:sum". Also avg, min, max and count_distinct.'
      context: *context
    fixed: *execute_kw
    with:
      body.args[3]: args.model
      body.args[4]: "'read_group'"
      body.args[5]: "[args.domain, args.aggregates, args.group_by]"
      body.args[6]: "{lazy: `false`, context: args.context}"

  create_record:
    operation: RPC call
    identity: "{model}.create"
    effect: write
    description: Create one record.
    only_mapped: true
    inputs:
      model: *model
      values: &values
        type: object
        description: >-
          By field name. A relation is its id. A list of lines takes commands:
          [[0, 0, {...}]] creates one, and [[4, id]] links one.
      context: *context
    fixed: *execute_kw
    with:
      body.args[3]: args.model
      body.args[4]: "'create'"
      body.args[5]: "[args.values]"
      body.args[6]: "{context: args.context}"
    output_mapping: {id: "@"}

  update_record:
    operation: RPC call
    identity: "{model}.write"
    effect: write
    description: Change fields of one record.
    only_mapped: true
    inputs:
      model: *model
      id: {type: integer}
      values: *values
      context: *context
    fixed: *execute_kw
    with:
      body.args[3]: args.model
      body.args[4]: "'write'"
      body.args[5]: "[[args.id], args.values]"
      body.args[6]: "{context: args.context}"
    output_mapping: {updated: "@"}

  delete_record:
    operation: RPC call
    identity: "{model}.unlink"
    effect: destructive
    description: Delete one record.
    only_mapped: true
    inputs:
      model: *model
      id: {type: integer}
    fixed: *execute_kw
    with:
      body.args[3]: args.model
      body.args[4]: "'unlink'"
      body.args[5]: "[[args.id]]"
    output_mapping: {deleted: "@"}

  # It can reach any method, so it counts as the worst of them.
  call_method:
    operation: RPC call
    identity: "{model}.{method}"
    effect: destructive
    description: Call any other method of a model, such as a button like `action_confirm` or `action_post`.
    only_mapped: true
    inputs:
      model: *model
      method: {type: string, pattern: "^[a-z][a-z0-9_]*$"}
      arguments: {type: array, default: [], description: "In order. A button takes one list of ids: [[17]]."}
      named_arguments: {type: object, default: {}}
    fixed: *execute_kw
    with:
      body.args[3]: args.model
      body.args[4]: args.method
      body.args[5]: args.arguments
      body.args[6]: args.named_arguments
