version: 1
cases:
  - name: a full page leads to the next, in an order without ties
    tool: search_records
    vars: &vars {url: "https://api.test", database: erp}
    arguments: {model: res.partner, fields: [name], order: name, page_size: 1}
    exchanges:
      - request:
          method: POST
          path: /res.partner/search_read
          headers: {X-Odoo-Database: erp}
          body: {domain: [], fields: [name], order: "name, id", limit: 1, offset: 0, context: {}}
        reply: {body: [{id: 7, name: Acme}]}
    result: {items: [{id: 7, name: Acme}], total: null, next_cursor: "1"}

  - name: two totals of one field keep their own names
    tool: group_records
    vars: *vars
    arguments:
      model: account.move
      group_by: ["date:month"]
      aggregates: ["amount:sum", "amount:avg", "tax:sum"]
      order: tax desc
      limit: 1
    exchanges:
      - request:
          method: POST
          path: /account.move/formatted_read_group
          body:
            domain: []
            groupby: ["date:month"]
            aggregates: [__count, "amount:sum", "amount:avg", "tax:sum"]
            order: "tax:sum desc"
            limit: 1
            context: {}
        reply:
          body:
            - "date:month": ["2026-06-01", June 2026]
              __extra_domain: ["&", [date, ">=", "2026-06-01"], [date, "<", "2026-07-01"]]
              __count: 2
              "amount:sum": 400
              "amount:avg": 200
              "tax:sum": 76
    result:
      - "date:month": June 2026
        __count: 2
        "amount:sum": 400
        "amount:avg": 200
        tax: 76
        __range: {"date:month": {from: "2026-06-01", to: "2026-07-01"}}

  - name: a record that does not exist is not deleted
    tool: delete_record
    vars: *vars
    arguments: {model: res.partner, id: 9}
    exchanges:
      - request:
          method: POST
          path: /res.partner/search
          body: {domain: [[id, "=", 9]], context: {active_test: false}}
        reply: {body: []}
    error: RESOURCE_NOT_FOUND
