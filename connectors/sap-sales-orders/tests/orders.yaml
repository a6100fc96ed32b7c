version: 1
cases:
  - name: a quote cannot end the filter's string
    tool: find_orders
    arguments: {customer: "1' or '1' eq '1"}
    exchanges:
      - request:
          method: GET
          path: /A_SalesOrder
          query: &query
            $filter: SoldToParty eq '1'' or ''1'' eq ''1'
            $orderby: CreationDate desc
            $inlinecount: allpages
            $select: SalesOrder,CreationDate,TotalNetAmount,TransactionCurrency,OverallDeliveryStatus
        reply:
          body: {d: {__count: "0", results: []}}
    result: {items: [], total: 0, next_cursor: null}

  - name: d.__next is followed
    tool: find_orders
    arguments: {customer: "17100001"}
    exchanges:
      - request: {method: GET, path: /A_SalesOrder, query: {<<: *query, $filter: SoldToParty eq '17100001'}}
        reply:
          body:
            d:
              __count: "2"
              __next: https://api.test/A_SalesOrder?$skiptoken=1
              results:
                - {SalesOrder: "2", CreationDate: /Date(1717027200000)/, TotalNetAmount: "52.50", TransactionCurrency: EUR, OverallDeliveryStatus: A}
      - request: {method: GET, path: /A_SalesOrder, query: {$skiptoken: 1}}
        reply:
          body: {d: {__count: "2", results: [{SalesOrder: "1", OverallDeliveryStatus: C}]}}
    result:
      items:
        - {order_id: "2", created: "2024-05-30T00:00:00Z", net_amount: "52.50", currency: EUR, delivery: not delivered}
        - {order_id: "1", created: null, net_amount: null, currency: null, delivery: delivered}
      total: 2
      next_cursor: null

  - name: an order comes with its items and its etag
    tool: get_order
    arguments: {order_id: "2"}
    exchanges:
      - request: {method: GET, path: /A_SalesOrder('2'), query: {$expand: to_Item}}
        reply:
          headers: {etag: W/"7"}
          body:
            d:
              SoldToParty: "17100001"
              OverallDeliveryStatus: B
              to_Item: {results: [{SalesOrderItem: "10", Material: TG11, RequestedQuantity: "3", RequestedQuantityUnit: PC}]}
    result:
      customer: "17100001"
      customer_reference: null
      net_amount: null
      currency: null
      delivery: partly delivered
      items: [{item: "10", material: TG11, quantity: "3", unit: PC}]
      etag: W/"7"

  - name: a change carries If-Match
    tool: update_order
    arguments: {order_id: "2", etag: W/"7", customer_reference: PO-9}
    exchanges:
      - request: &change
          method: PATCH
          path: /A_SalesOrder('2')
          headers: {if-match: W/"7"}
          body: {d: {PurchaseOrderByCustomer: PO-9}}
        reply: {status: 204}
    result: {ok: true, status: 204}

  - name: a stale etag is a conflict
    tool: update_order
    arguments: {order_id: "2", etag: W/"7", customer_reference: PO-9}
    exchanges:
      - request: *change
        reply: {status: 412, body: {error: {message: {lang: en, value: Precondition failed}}}}
    error: CONFLICT

  - name: a raw change can say which version it changes, and takes an ISO date
    tool: patch_a_sales_order_by_sales_order
    arguments: {SalesOrder: "7", If-Match: W/"1", d: {PricingDate: "2017-04-13"}}
    exchanges:
      - request:
          method: PATCH
          path: /A_SalesOrder('7')
          headers: {if-match: W/"1"}
          body: {d: {PricingDate: /Date(1492041600000)/}}
        reply: {body: {d: done}}
    result: done
