version: 1
name: odoo
description: Records of any model in an Odoo ERP, over /jsonrpc
vars:
  url: {description: "The server, such as https://erp.example.com"}
  database: {description: The name of the database}
# This interface takes a password or an API key. For a server that has dropped it, there is odoo-json2.
base_url: "{{vars.url}}/jsonrpc"

auth:
  password:
    type: custom
    # An API key serves as the password.
    ask: [username, password]
    request:
      - url: "{{vars.url}}/jsonrpc"
        json: {jsonrpc: "2.0", id: 1, method: call, params: {service: common, method: version, args: []}}
        capture: {version: result.server_version_info}
      - url: "{{vars.url}}/jsonrpc"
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
      # A call that does not bring the user's language and time zone is answered in English and UTC.
      - url: "{{vars.url}}/jsonrpc"
        json:
          jsonrpc: "2.0"
          id: 1
          method: call
          params:
            service: object
            method: execute_kw
            args: ["{{vars.database}}", "{{number session.user}}", "{{secret.password}}", res.users, context_get, [], {}]
        capture: {context: result}
    # The login never ends, but the user's preferences change.
    expires_in: "`3600`"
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
  # For the scripts below.
  read:
    private: true
    operation: RPC call
    identity: "{model}.{method}"
    effect: read
    only_mapped: true
    inputs:
      model: &model {type: string, pattern: "^[a-z0-9_.]+$", description: "A model's name, such as res.partner."}
      method: {type: string}
      arguments: {type: array, default: []}
      named: {type: object, default: {}}
      context: &context
        type: object
        default: {}
        description: >-
          Adds to the user's own language and time zone, such as {"active_test": false} for archived
          records too, or {"lang": "en_US"}.
    fixed: &execute_kw
      body.service: object
      body.method: execute_kw
      body.args[0]: "{{vars.database}}"
    with:
      body.args[3]: args.model
      body.args[4]: args.method
      body.args[5]: args.arguments
      body.args[6]: args.named
      body.args[6].context: &in_context merge(session.context || `{}`, args.context)

  list_models:
    description: Find the models, which are the kinds of record, such as res.partner or sale.order.
    inputs:
      contains: {type: string, default: "", description: A word in the model's name or label.}
    uses: {read: read}
    script: |
      // An employee may not read ir.model itself, which is all that a server before Odoo 17 offers.
      const major = Number(String(session.version?.[0]).replace("saas~", ""));
      const models = major < 17
        ? await api.read({model: "ir.model", method: "search_read", arguments: [[["transient", "=", false]], ["model", "name"]]})
        : await api.read({model: "ir.model", method: "get_available_models"});
      const word = args.contains.toLowerCase();
      const items = models
        .map(({model, name, display_name}) => ({model, label: name ?? display_name}))
        .filter(({model, label}) => `${model} ${label}`.toLowerCase().includes(word));
      return {items, total: items.length, next_cursor: null};

  describe_model:
    operation: RPC call
    identity: "{model}.fields_get"
    effect: read
    description: List a model's fields, with their types, choices and related models.
    only_mapped: true
    inputs:
      model: *model
    fixed: *execute_kw
    with:
      body.args[3]: args.model
      body.args[4]: "'fields_get'"
      body.args[5]: "`[]`"
      body.args[6]: "{attributes: ['type', 'string', 'required', 'readonly', 'relation', 'selection']}"
      body.args[6].context: session.context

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
    fixed: *execute_kw
    with:
      body.args[3]: args.model
      body.args[4]: "'search_read'"
      body.args[5]: "[args.domain]"
      # Without the id, rows that tie come in another order for each page.
      body.args[6]: "{fields: args.fields, order: concat(args.order || 'id', ', id'), limit: args.page_size}"
      body.args[6].context: *in_context
    paginate: {style: offset, param: "body.args[6].offset", size: "body.args[6].limit"}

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
      body.args[6].context: *in_context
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
      // read_group is another method after Odoo 19.0, and formatted_read_group came only with 19.
      const [major, minor] = session.version ?? [];
      const isOld = Number(String(major).replace("saas~", "")) + minor / 10 <= 19;

      const wanted = [...new Set(args.aggregates)].filter(text => text !== "__count");
      const names = [...args.group_by, ...wanted.map(text => text.split(":")[0])];
      const totals = wanted.map(text => {
        const [name, how, field = name] = text.match(/\w+/g);
        const isShared = names.indexOf(name) !== names.lastIndexOf(name);
        const key = isShared ? text : name;
        if (!how) return {text, key, sent: text, given: text};
        if (!isOld) return {text, key, sent: `${field}:${how}`, given: `${field}:${how}`};
        const alias = isShared ? `${field}__${how}` : name;
        return {text, key, sent: `${alias}:${how}(${field})`, given: alias};
      });
      const order = args.order.replace(/[\w:()]+/g, term =>
        totals.find(({text, key}) => term === text || term === key)?.given ?? term);

      const {model, domain, group_by, limit, context} = args;
      const sent = totals.map(total => total.sent);
      const groups = await api.read(isOld
        ? {model, context, method: "read_group", arguments: [domain, sent, group_by], named: {lazy: false, orderby: order, limit}}
        : {model, context, method: "formatted_read_group", arguments: [domain, group_by, ["__count", ...sent]], named: {order, limit}});

      return groups.map(group => {
        const row = {};
        const ranges = {...group.__range};
        for (const name of group_by) {
          row[name] = group[name];
          // The newer method gives a period as its start and its label.
          if (name.includes(":") && Array.isArray(group[name])) {
            const end = group.__extra_domain.find(([field, operator]) => operator === "<" && name.startsWith(`${field}:`));
            row[name] = group[name][1];
            ranges[name] = {from: group[name][0], to: end?.[2]};
          }
        }
        row.__count = group.__count;
        for (const {key, given} of totals) row[key] = group[given];
        return Object.keys(ranges).length ? {...row, __range: ranges} : row;
      });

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
      body.args[6].context: *in_context
    output_mapping: {id: "@"}
    undo: {tool: delete_record, with: {id: result.id}}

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
    # Odoo reports success for an id that no record has.
    must_find: &record
      id: record
      operation: RPC call
      identity: "{model}.search"
      effect: read
      fixed: *execute_kw
      with:
        body.args[3]: args.model
        body.args[4]: "'search'"
        body.args[5]: "[[['id', '=', args.id]]]"
        body.args[6]: "{context: {active_test: `false`}}"
    fixed: *execute_kw
    with:
      body.args[3]: args.model
      body.args[4]: "'write'"
      body.args[5]: "[[args.id], args.values]"
      body.args[6].context: *in_context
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
    operation: RPC call
    identity: "{model}.unlink"
    effect: destructive
    description: Delete one record.
    only_mapped: true
    inputs:
      model: *model
      id: {type: integer}
    must_find: *record
    fixed: *execute_kw
    with:
      body.args[3]: args.model
      body.args[4]: "'unlink'"
      body.args[5]: "[[args.id]]"
      body.args[6].context: session.context
    output_mapping: {deleted: "@"}
    before:
      tool: search_records
      with: {domain: "[['id', '=', args.id]]", context: "{active_test: `false`}"}
      record: items[0]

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
      body.args[6].context: merge(session.context || `{}`, args.named_arguments.context || `{}`)
