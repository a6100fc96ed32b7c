version: 1
cases:
  - name: the first page gives a cursor
    tool: list_channels
    exchanges:
      - request: {method: GET, path: /conversations.list, query: {exclude_archived: true}}
        reply:
          body:
            ok: true
            channels: [{id: C1, name: general, topic: {value: News}, is_member: true}]
            response_metadata: {next_cursor: dGVhbTpDMg==}
    result: {items: [{channel_id: C1, name: general, topic: News, is_member: true}], total: null, next_cursor: dGVhbTpDMg==}

  - name: the cursor goes back, and an empty one is the end
    tool: read_channel
    arguments: {channel_id: C1, cursor: bmV4dA==}
    exchanges:
      - request: {method: GET, path: /conversations.history, query: {channel: C1, limit: 50, cursor: bmV4dA==}}
        reply:
          body: {ok: true, messages: [{ts: "1717056000.000100", user: U1, text: Shipped}], response_metadata: {next_cursor: ""}}
    result:
      items: [{ts: "1717056000.000100", time: "2024-05-30T08:00:00Z", user_id: U1, text: Shipped, replies: null}]
      total: null
      next_cursor: null

  - name: a thread's id keeps its zeros, and a missing thread is not found
    tool: read_thread
    arguments: {channel_id: C1, thread_ts: "1717056000.000100"}
    exchanges:
      - request: {method: GET, path: /conversations.replies, query: {channel: C1, ts: "1717056000.000100"}}
        reply:
          body: {ok: false, error: thread_not_found}
    error: RESOURCE_NOT_FOUND

  - name: a refused token inside HTTP 200 asks for a login
    tool: whoami
    exchanges:
      - request: {method: GET, path: /auth.test}
        reply:
          body: {ok: false, error: invalid_auth}
    error: AUTH_REQUIRED

  - name: any other failure inside HTTP 200 is still a failure
    tool: search_messages
    arguments: {query: invoice}
    exchanges:
      - request: {method: GET, path: /search.messages, query: {query: invoice, page: 1}}
        reply:
          body: {ok: false, error: fatal_error}
    error: UPSTREAM_ERROR

  - name: a person is looked up
    tool: get_user
    arguments: {user_id: U1}
    exchanges:
      - request: {method: GET, path: /users.info, query: {user: U1}}
        reply:
          body: {ok: true, user: {name: support, real_name: Support Desk, tz: Europe/Paris}}
    result: {name: Support Desk, handle: support, time_zone: Europe/Paris}

  - name: a message is posted as a form
    tool: post_message
    arguments: {channel_id: C1, text: Q&A}
    exchanges:
      - request: {method: POST, path: /chat.postMessage, body: channel=C1&text=Q%26A}
        reply:
          body: {ok: true, channel: C1, ts: "1717056060.000200"}
    result: {channel_id: C1, ts: "1717056060.000200"}

  - name: a message's id that may have lost its zeros is refused
    tool: chat_delete
    arguments: {channel: C1, ts: 1717056060.0002}
    exchanges: []
    error: VALIDATION_ERROR
