version: 1
# A case runs with no login, so the user and the password are null.
cases:
  - name: a full page leads to the next
    tool: search_records
    vars: &vars {url: "https://api.test", database: erp}
    arguments: {model: res.partner, fields: [name], page_size: 1}
    exchanges:
      - request:
          method: POST
          path: /
          body:
            jsonrpc: "2.0"
            id: 1
            method: call
            params:
              service: object
              method: execute_kw
              args: [erp, null, null, res.partner, search_read, [[]], {fields: [name], order: "id, id", limit: 1, offset: 0, context: {}}]
        reply: {body: {jsonrpc: "2.0", id: 1, result: [{id: 7, name: Acme}]}}
    result: {items: [{id: 7, name: Acme}], total: null, next_cursor: "1"}

  - name: a record that does not exist is not deleted
    tool: delete_record
    vars: *vars
    arguments: {model: res.partner, id: 9}
    exchanges:
      - request:
          method: POST
          path: /
          body:
            jsonrpc: "2.0"
            id: 1
            method: call
            params:
              service: object
              method: execute_kw
              args: [erp, null, null, res.partner, search, [[[id, "=", 9]]], {context: {active_test: false}}]
        reply: {body: {jsonrpc: "2.0", id: 1, result: []}}
    error: RESOURCE_NOT_FOUND
