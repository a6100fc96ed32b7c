version: 1
name: slack
description: Slack channels, messages and people
spec:
  url: https://raw.githubusercontent.com/slackapi/slack-api-specs/bc08db49625630e3585bf2f1322128ea04f2a7f3/web-api/slack_web_openapi_v2.json
  sha256: 742a5c977180a829df8767cf57bc417d99b3713583aee83741efb9c08ca731e7
overlays:
  # A message's id is text such as 1717056000.000100. As a number, it loses its last zeros.
  - target: $.paths.*.*.parameters[?@.name == 'ts' || @.name == 'thread_ts' || @.name == 'latest' || @.name == 'oldest']
    update: {type: string}

auth:
  token:
    type: token
    covers: &token_parameters [query.token, header.token, body.token]
  oauth:
    type: oauth2
    flow: browser
    authorize_url: https://slack.com/oauth/v2/authorize
    token_url: https://slack.com/api/oauth.v2.access
    # An application that has PKCE turned on needs no secret.
    ask: [client_secret]
    optional: [client_secret]
    redirect_uri: http://localhost:8976/callback
    # `scopes` would ask for a bot's token. These ask for the user's own.
    params:
      user_scope: channels:read,channels:history,groups:read,groups:history,chat:write,search:read,users:read
    token_path: authed_user
    covers: *token_parameters

response:
  ok: ok
  errors:
    AUTH_REQUIRED: contains(['not_authed', 'invalid_auth', 'token_expired', 'token_revoked', 'account_inactive'], error)
    PERMISSION_DENIED: contains(['missing_scope', 'not_in_channel', 'not_allowed_token_type', 'restricted_action'], error)
    RESOURCE_NOT_FOUND: ends_with(error, '_not_found')
    RATE_LIMIT_EXCEEDED: error == 'ratelimited'
  message: error

include: all
# These make or end logins, and do it with GET.
exclude:
  paths: [/oauth.*, /auth.revoke, /apps.uninstall]
# These act, though they are GETs.
effects:
  write:
    - GET /apps.permissions*.request
    - GET /dialog.open
    - GET /files.remote.share
    - GET /rtm.connect
    - GET /views.*
    - GET /workflows.*
check: {tool: whoami}

tools:
  whoami:
    operation: auth_test
    description: Show whose login this is, and in which workspace.
    output_mapping: {user_id: user_id, name: user, workspace: team}

  list_channels:
    operation: conversations_list
    description: List the workspace's channels, with the ids that other tools need.
    only_mapped: true
    input_mapping:
      types: query.types
      exclude_archived: {to: query.exclude_archived, default: true}
    paginate: {style: cursor, param: query.cursor, items: channels, next: response_metadata.next_cursor}
    output_mapping: {channel_id: id, name: name, topic: topic.value, is_member: is_member}

  read_channel:
    operation: conversations_history
    description: Read a channel's messages, newest first.
    only_mapped: true
    input_mapping:
      channel_id: &channel_id {to: query.channel, required: true}
      limit: {to: query.limit, default: 50}
    paginate: &messages {style: cursor, param: query.cursor, items: messages, next: response_metadata.next_cursor}
    output_mapping: {ts: ts, time: iso_date(ts), user_id: user, text: text, replies: reply_count}
    guidance: A message's ts is its id. Pass it as thread_ts, unchanged, to read or to join its thread.
    # The spec leaves out response_metadata.
    allow: [unknown-output-field]

  read_thread:
    operation: conversations_replies
    description: Read a message and its replies.
    only_mapped: true
    input_mapping:
      channel_id: *channel_id
      thread_ts: {to: query.ts, required: true}
    paginate: *messages
    output_mapping: {ts: ts, user_id: user, text: text}
    allow: [unknown-output-field]

  search_messages:
    operation: search_messages
    description: Find messages. It needs a user's token, not a bot's.
    only_mapped: true
    input_mapping:
      query: {to: query.query, description: "Words and modifiers, such as `invoice in:#finance`."}
    paginate: {style: page, param: query.page, items: messages.matches, total: messages.total}
    output_mapping: {channel_id: channel.id, ts: ts, user_id: user, text: text, url: permalink}
    # The spec does not describe the reply.
    allow: [unknown-output-field]

  get_user:
    operation: users_info
    description: Look up a person by their user_id.
    only_mapped: true
    input_mapping: {user_id: {to: query.user, required: true}}
    output_mapping: {name: user.real_name, handle: user.name, time_zone: user.tz}

  post_message:
    operation: chat_postMessage
    description: Post a message in a channel, or in a thread.
    only_mapped: true
    input_mapping:
      channel_id: body.channel
      text: {to: body.text, required: true, description: The message in Slack's mrkdwn.}
      thread_ts: body.thread_ts
    output_mapping: {channel_id: channel, ts: ts}
