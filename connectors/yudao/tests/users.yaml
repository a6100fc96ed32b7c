version: 1
cases:
  - name: a page is unwrapped, a status becomes a word, and a long id keeps its digits
    tool: find_users
    vars: {tenant: 7}
    arguments: {limit: 1}
    exchanges:
      - request: {method: GET, path: /admin-api/system/user/page, query: {pageNo: 1, pageSize: 1}, headers: {tenant-id: 7}}
        reply:
          body:
            code: 0
            msg: ""
            data:
              total: 2
              list: [{id: 1796083712345678901, username: admin, nickname: 管理员, deptName: 研发部, status: 0, loginDate: 1717056000000}]
    result:
      items:
        - {user_id: 1796083712345678901, username: admin, name: 管理员, department: 研发部, status: enabled, last_login: "2024-05-30T08:00:00Z"}
      total: 2
      next_cursor: 2~1.0

  - name: the last page has no cursor
    tool: find_users
    arguments: {limit: 1, cursor: 2~1.0}
    exchanges:
      - request: {method: GET, path: /admin-api/system/user/page, query: {pageNo: 2, pageSize: 1}, headers: {tenant-id: 1}}
        reply:
          body: {code: 0, data: {total: 2, list: [{id: 2, username: guest, status: 1}]}}
    result:
      items: [{user_id: 2, username: guest, name: null, department: null, status: disabled, last_login: null}]
      total: 2
      next_cursor: null

  - name: a word becomes a status
    tool: set_user_status
    arguments: {user_id: "1796083712345678901", status: enabled}
    exchanges:
      - request: {method: PUT, path: /admin-api/system/user/update-status, body: {id: 1796083712345678901, status: 0}}
        reply:
          body: {code: 0, data: true}
    result: {changed: true}

  - name: a missing login inside HTTP 200 asks for one
    tool: whoami
    exchanges:
      - request: {method: GET, path: /admin-api/system/user/profile/get}
        reply:
          body: {code: 401, msg: 账号未登录, data: null}
    error: AUTH_REQUIRED

  - name: a module's own code is a failure
    tool: list_departments
    exchanges:
      - request: {method: GET, path: /admin-api/system/dept/list}
        reply:
          body: {code: 1002004002, msg: 当前部门不存在}
    error: UPSTREAM_ERROR

  - name: a time is sent as the milliseconds that the server reads
    tool: tenant_update_tenant
    arguments:
      {id: 2, name: Acme, contactName: A, status: 0, packageId: 1, accountCount: 5, username: acme1,
       password: pass1234, expireTime: "2027-01-31T12:00:00Z"}
    exchanges:
      - request:
          method: PUT
          path: /admin-api/system/tenant/update
          body:
            {id: 2, name: Acme, contactName: A, status: 0, packageId: 1, accountCount: 5, username: acme1,
             password: pass1234, expireTime: 1801396800000}
        reply: {body: {code: 0, data: true}}
    result: true
