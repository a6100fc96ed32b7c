version: 1
cases:
  - name: a short page is the last
    tool: search_records
    vars: &vars {url: "https://api.test", database: erp}
    arguments: {model: party.party, domain: [[name, ilike, "%acme%"]], fields: [name], order: [[name, DESC]]}
    exchanges:
      - request:
          method: POST
          path: /
          body:
            id: 1
            method: model.party.party.search_read
            params: [[[name, ilike, "%acme%"]], 0, 200, [[name, DESC], [id, ASC]], [name], {}]
        reply: {body: {id: 1, result: [{id: 7, name: Acme}]}}
    result: {items: [{id: 7, name: Acme}], total: null, next_cursor: null}

  - name: a new record gives its id
    tool: create_record
    vars: *vars
    arguments: {model: party.party, values: {name: Acme}}
    exchanges:
      - request: {method: POST, path: /, body: {id: 1, method: model.party.party.create, params: [[{name: Acme}], {}]}}
        reply: {body: {id: 1, result: [8]}}
    result: {id: 8}

  - name: a button takes its ids, and then the context
    tool: call_method
    vars: *vars
    arguments: {model: sale.sale, method: confirm, arguments: [[17]]}
    exchanges:
      - request: {method: POST, path: /, body: {id: 1, method: model.sale.sale.confirm, params: [[17], {}]}}
        reply: {body: {id: 1, error: [UserError, [The sale has no lines., "", null]]}}
    error: VALIDATION_ERROR

  - name: an unknown model is a wrong argument
    tool: count_records
    vars: *vars
    arguments: {model: party.part}
    exchanges:
      - request: {method: POST, path: /, body: {id: 1, method: model.party.part.search_count, params: [[], 0, null, {}]}}
        reply: {body: {id: 1, error: ["'party.part'", ""]}}
    error: VALIDATION_ERROR

  - name: a null argument keeps its place
    tool: call_method
    vars: *vars
    arguments: {model: party.party, method: search, arguments: [[], 0, null, [[name, ASC]]]}
    exchanges:
      - request:
          method: POST
          path: /
          body: {id: 1, method: model.party.party.search, params: [[], 0, null, [[name, ASC]], {}]}
        reply: {body: {id: 1, result: [7]}}
    result: [7]

  - name: a record that does not exist is not changed
    tool: update_record
    vars: *vars
    arguments: {model: party.party, id: 9, values: {name: Acme}}
    exchanges:
      - request:
          method: POST
          path: /
          body: {id: 1, method: model.party.party.search, params: [[[id, "=", 9]], 0, 1, null, {active_test: false}]}
        reply: {body: {id: 1, result: []}}
    error: RESOURCE_NOT_FOUND
