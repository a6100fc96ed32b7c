version: 1
name: notion
description: Notion pages and databases
spec:
  url: https://raw.githubusercontent.com/makenotion/notion-mcp-server/1d38420769c8a1fe2d583ff1e7d2d108d4eb0b30/scripts/notion-openapi.json
  sha256: d33548174dfc6ebad012fc73b1483532c7887d8c97fd6deb62d56c742e96baba
overlays: [overlay.yaml]

fixed:
  header.Notion-Version: "2025-09-03"

auth:
  token: {type: token}
  oauth:
    type: oauth2
    flow: browser
    authorize_url: https://api.notion.com/v1/oauth/authorize
    token_url: https://api.notion.com/v1/oauth/token
    json_body: true
    ask: [client_secret]
    redirect_uri: http://localhost:8976/callback
    params: {owner: user}

include: all
# The tools below do these jobs.
exclude:
  operations: [get-self, post-search, query-data-source, create-a-comment]
check: {tool: whoami}

tools:
  whoami:
    operation: get-self
    description: Show which integration this login belongs to.
    output_mapping: {user_id: id, name: name}

  search:
    operation: post-search
    description: Find pages and data sources by title.
    effect: read
    only_mapped: true
    input_mapping:
      query: body.query
      limit: {to: body.page_size, default: 20}
    paginate: &pages {style: cursor, param: body.start_cursor, items: results, next: next_cursor}
    output_mapping:
      id: id
      kind: object
      # A page's title is whichever of its properties has that type.
      title: "join('', (title || properties.*.title[] || `[]`)[].plain_text)"
      modified_at: last_edited_time
      url: url
    guidance: Only what has been shared with the integration is found.

  read_page:
    operation: retrieve-page-markdown
    description: Read a page's content as Markdown.
    only_mapped: true
    input_mapping: {page_id: &page_id {to: path.page_id, schema: {type: string}}}
    fixed: &markdown_version {header.Notion-Version: "2026-03-11"}
    output_mapping: {markdown: markdown, truncated: truncated}

  edit_page:
    operation: update-page-markdown
    description: Replace passages of a page's Markdown. Each old_str must be as read_page gives it.
    only_mapped: true
    input_mapping:
      page_id: *page_id
      edits: {to: body.update_content.content_updates, required: true}
    fixed: {<<: *markdown_version, body.type: update_content}
    output_mapping: {page_id: id}

  create_page:
    operation: post-page
    description: Create a page under another page.
    only_mapped: true
    inputs:
      parent_id: {type: string, description: The id of the page to put it under.}
      title: {type: string}
    with:
      body.parent: "{page_id: args.parent_id}"
      body.properties: "{title: {title: [{text: {content: args.title}}]}}"
    output_mapping: {page_id: id, url: url}

  query_rows:
    operation: query-data-source
    description: List the rows of a database's data source.
    effect: read
    only_mapped: true
    input_mapping:
      data_source_id: path.data_source_id
      filter: body.filter
      sorts: body.sorts
      limit: {to: body.page_size, default: 20}
    paginate: *pages
    output_mapping: {page_id: id, properties: properties}

  add_comment:
    operation: create-a-comment
    description: Comment on a page.
    only_mapped: true
    input_mapping: {page_id: body.parent.page_id}
    inputs:
      text: {type: string}
    with: {body.rich_text: "[{text: {content: args.text}}]"}
    output_mapping: {comment_id: id}
