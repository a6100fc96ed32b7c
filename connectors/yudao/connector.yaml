version: 1
name: yudao
description: Template for an ERP built on RuoYi-Vue-Pro (yudao)
vars:
  url: {description: "The back end's address, such as https://erp.example.com."}
  tenant: {description: The tenant's id., default: "1"}
spec: "{{vars.url}}/v3/api-docs/all"
overlays:
  # The spec says ISO text. The server reads milliseconds, and stores any other text as 1970.
  - target: $.components.schemas..[?@.format == 'date-time']
    update: {x-tenon-sent-as: epoch-millis}
base_url: "{{vars.url}}"

fixed:
  header.tenant-id: "{{vars.tenant}}"

auth:
  user:
    type: custom
    ask: [username, password]
    request:
      path: /admin-api/system/auth/login
      json: {username: "{{secret.username}}", password: "{{secret.password}}"}
    refresh:
      method: POST
      path: /admin-api/system/auth/refresh-token
      query: {refreshToken: "{{session.refresh_token}}"}
    capture: {token: data.accessToken, refresh_token: data.refreshToken}
    expires_at: data.expiresTime
    send: {header.Authorization: "Bearer {{session.token}}"}
  token: {type: token}

# Every failure is HTTP 200 with a code.
response:
  ok: code == `0`
  errors:
    VALIDATION_ERROR: code == `400`
    AUTH_REQUIRED: code == `401`
    PERMISSION_DENIED: code == `403`
    RESOURCE_NOT_FOUND: code == `404`
    RATE_LIMIT_EXCEEDED: code == `429`
  message: msg
  data: data

include:
  paths: [/admin-api/*]
# Logins, and the lists of other people's tokens and clients, are not for a model.
exclude:
  paths: [/admin-api/system/auth/*, /admin-api/system/oauth2*]
# A controller method with two paths has one id for both, and a server may be built without OAuth.
allow: [duplicate-operation-id, unused-filter]
check: {tool: whoami}

# Every installation has the system module. Add tools for your own modules in the same way.
tools:
  whoami:
    operation: GET /admin-api/system/user/profile/get
    description: Show whose login this is.
    output_mapping: {user_id: id, username: username, department: dept.name, roles: "roles[].name"}

  find_users:
    operation: GET /admin-api/system/user/page
    description: List users, by part of their user name or by department.
    only_mapped: true
    input_mapping:
      username: {to: query.username, description: Part of a user name.}
      department_id: {to: query.deptId, description: Its sub-departments count too.}
      limit: {to: query.pageSize, default: 20, schema: {type: integer, minimum: 1, maximum: 100}}
    paginate: {style: page, param: query.pageNo, items: list, total: total}
    output_mapping:
      user_id: id
      username: username
      name: nickname
      department: deptName
      status: "lookup(status, {\"0\": 'enabled', \"1\": 'disabled'})"
      last_login: iso_date(loginDate)

  list_departments:
    operation: GET /admin-api/system/dept/list
    description: List departments.
    only_mapped: true
    input_mapping:
      name: {to: query.name, description: Part of a department's name.}
    output_mapping: "[].{department_id: id, name: name, parent_id: parentId}"

  set_user_status:
    operation: PUT /admin-api/system/user/update-status
    description: Enable or disable a user's account.
    only_mapped: true
    input_mapping:
      user_id: {to: body.id, description: The id that find_users gives.}
    inputs:
      status: {type: string, enum: [enabled, disabled]}
    with: {body.status: "lookup(args.status, {enabled: `0`, disabled: `1`})"}
    output_mapping: {changed: "@"}
