version: 1
name: odoo-json2
description: Records of any model in Odoo Online, or in Odoo 19 and later, with an API key
vars:
  url: {description: "The server, such as https://example.odoo.com"}
  database: {description: The name of the database}
base_url: "{{vars.url}}/json/2"
fixed: {header.X-Odoo-Database: "{{vars.database}}"}

auth:
  key:
    type: token
    # A call that does not bring the user's language and time zone is answered in English and UTC.
    request: {path: /res.users/context_get, json: {}}
    capture: {context: lang && @}
    # The key lasts longer, but the user's preferences change.
    expires_in: "`3600`"

# The status says the rest.
response:
  errors:
    VALIDATION_ERROR: >-
      contains(['werkzeug.exceptions.NotFound', 'builtins.ValueError', 'builtins.KeyError',
      'builtins.TypeError'], name)

check: {tool: count_records, arguments: {model: res.lang}}

# These are the tools of the odoo connector, and each `identity` is the same, so that one policy serves both.
tools:
  # For the scripts below.
  read:
    private: true
    operation: POST /{model}/{method}
    identity: "{model}.{method}"
    effect: read
    only_mapped: true
    inputs:
      model: &model {type: string, pattern: "^[a-z0-9_.]+$", description: "A model's name, such as res.partner."}
      method: {type: string}
      named: {type: object, default: {}}
      context: &context
        type: object
        default: {}
        description: >-
          Adds to the user's own language and time zone, such as {"active_test": false} for archived
          records too, or {"lang": "en_US"}.
    with:
      body: args.named
      body.context: &in_context merge(session.context || `{}`, args.context)

  list_models:
    description: Find the models, which are the kinds of record, such as res.partner or sale.order.
    inputs:
      contains: {type: string, default: "", description: A word in the model's name or label.}
    uses: {read: read}
    script: |
      const models = await api.read({model: "ir.model", method: "get_available_models"});
      const word = args.contains.toLowerCase();
      const items = models
        .map(({model, display_name}) => ({model, label: display_name}))
        .filter(({model, label}) => `${model} ${label}`.toLowerCase().includes(word));
      return {items, total: items.length, next_cursor: null};

  describe_model:
    operation: POST /{model}/fields_get
    identity: "{model}.fields_get"
    effect: read
    description: List a model's fields, with their types, choices and related models.
    only_mapped: true
    inputs:
      model: *model
    fixed: {body.attributes: [type, string, required, readonly, relation, selection]}
    with: {body.context: session.context}

  search_records:
    operation: POST /{model}/search_read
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
          and "!" before one means not. A dot follows a relation: "partner_id.name". A date is "2026-05-30",
          and a time is in UTC: "2026-05-30 22:00:00".
      fields:
        type: array
        items: {type: string}
        default: [display_name]
        description: The fields to read, from describe_model. A relation comes as [id, name], and no value as false.
      order: {type: string, default: id, description: 'Such as "date desc, name".'}
      page_size: {type: integer, minimum: 1, maximum: 1000, default: 200}
      context: *context
    with:
      body.domain: args.domain
      body.fields: args.fields
      # Without the id, rows that tie come in another order for each page.
      body.order: concat(args.order || 'id', ', id')
      body.limit: args.page_size
      body.context: *in_context
    paginate: {style: offset, param: body.offset, size: body.limit}

  count_records:
    operation: POST /{model}/search_count
    identity: "{model}.search_count"
    effect: read
    description: Count the records of a model that fit a domain.
    only_mapped: true
    inputs:
      model: *model
      domain: &domain {type: array, default: [], description: As for search_records.}
      context: *context
    with: {body.domain: args.domain, body.context: *in_context}
    output_mapping: {count: "@"}

  group_records:
    description: Have Odoo count and total the records of a model by group, such as unpaid amounts by customer.
    inputs:
      model: *model
      domain: *domain
      group_by: {type: array, items: {type: string}, description: 'Fields, such as "partner_id" or "date:month".'}
      aggregates:
        type: array
        items: {type: string, pattern: '^\w+(:\w+(\(\w+\))?)?$'}
        default: []
        description: >-
          Such as "amount_total:sum". Also avg, min, max and count_distinct. Each comes under its field's name,
          or as it is written here where that name is taken twice. The number of records is `__count`.
      order: {type: string, default: "", description: 'Such as "amount_total:sum desc" or "__count desc".'}
      limit: {type: integer, minimum: 1, required: false, description: The most groups to give. The default is all.}
      context: *context
    uses: {read: read}
    script: |
      const wanted = [...new Set(args.aggregates)].filter(text => text !== "__count");
      const names = [...args.group_by, ...wanted.map(text => text.split(":")[0])];
      const totals = wanted.map(text => {
        const [name, how, field = name] = text.match(/\w+/g);
        const isShared = names.indexOf(name) !== names.lastIndexOf(name);
        return {text, key: isShared ? text : name, sent: how ? `${field}:${how}` : text};
      });
      const order = args.order.replace(/[\w:()]+/g, term =>
        totals.find(({text, key}) => term === text || term === key)?.sent ?? term);

      const {model, domain, group_by, limit, context} = args;
      const aggregates = ["__count", ...totals.map(total => total.sent)];
      const named = {domain, groupby: group_by, aggregates, order, limit};
      const groups = await api.read({model, context, method: "formatted_read_group", named});

      return groups.map(group => {
        const row = {};
        const ranges = {};
        for (const name of group_by) {
          row[name] = group[name];
          // A period comes as its start and its label.
          if (name.includes(":") && Array.isArray(group[name])) {
            const end = group.__extra_domain.find(([field, operator]) => operator === "<" && name.startsWith(`${field}:`));
            row[name] = group[name][1];
            ranges[name] = {from: group[name][0], to: end?.[2]};
          }
        }
        row.__count = group.__count;
        for (const {key, sent} of totals) row[key] = group[sent];
        return Object.keys(ranges).length ? {...row, __range: ranges} : row;
      });

  create_record:
    operation: POST /{model}/create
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
    with: {body.vals_list: "[args.values]", body.context: *in_context}
    output_mapping: {id: "[0]"}
    undo: {tool: delete_record, with: {id: result.id}}

  update_record:
    operation: POST /{model}/write
    identity: "{model}.write"
    effect: write
    description: Change fields of one record.
    only_mapped: true
    inputs:
      model: *model
      id: {type: integer}
      values: *values
      context: *context
    # Odoo reports success for an id that no record has.
    must_find: &record
      id: record
      operation: POST /{model}/search
      identity: "{model}.search"
      effect: read
      with: {body: "{domain: [['id', '=', args.id]], context: {active_test: `false`}}"}
    with: {body.ids: "[args.id]", body.vals: args.values, body.context: *in_context}
    output_mapping: {updated: "@"}
    before:
      tool: search_records
      with:
        domain: "[['id', '=', args.id]]"
        fields: append(keys(args.values), 'display_name')
        context: "merge(args.context, {active_test: `false`})"
      record: items[0]
      values: values

  delete_record:
    operation: POST /{model}/unlink
    identity: "{model}.unlink"
    effect: destructive
    description: Delete one record.
    only_mapped: true
    inputs:
      model: *model
      id: {type: integer}
    must_find: *record
    with: {body.ids: "[args.id]", body.context: session.context}
    output_mapping: {deleted: "@"}
    before:
      tool: search_records
      with: {domain: "[['id', '=', args.id]]", context: "{active_test: `false`}"}
      record: items[0]

  # It can reach any method, so it counts as the worst of them.
  call_method:
    operation: POST /{model}/{method}
    identity: "{model}.{method}"
    effect: destructive
    description: Call any other method of a model, such as a button like `action_confirm` or `action_post`.
    only_mapped: true
    inputs:
      model: *model
      method: {type: string, pattern: "^[a-z][a-z0-9_]*$"}
      arguments:
        type: array
        items: {type: array, items: {type: integer}}
        maxItems: 1
        default: []
        description: "Only the list of the records' ids: [[17]]. All else goes in named_arguments."
      named_arguments: {type: object, default: {}}
    with:
      body: "merge({ids: args.arguments[0] || `[]`}, args.named_arguments)"
      body.context: merge(session.context || `{}`, args.named_arguments.context || `{}`)
