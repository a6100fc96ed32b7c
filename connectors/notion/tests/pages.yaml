version: 1
cases:
  - name: a title is found wherever it is, and the cursor goes in the body
    tool: search
    arguments: {query: plan, cursor: c1}
    exchanges:
      - request:
          method: POST
          path: /v1/search
          headers: {notion-version: "2025-09-03"}
          body: {query: plan, page_size: 20, start_cursor: c1}
        reply:
          body:
            next_cursor: c2
            results:
              - object: page
                id: p1
                properties:
                  Done: {type: checkbox, checkbox: false}
                  Task: {type: title, title: [{plain_text: "Launch "}, {plain_text: plan}]}
              - {object: data_source, id: d1, title: [{plain_text: Plans}], properties: {Task: {title: {}}}}
              - {object: page, id: p2, properties: {title: {title: []}}}
    result:
      items:
        - {id: p1, kind: page, title: Launch plan, modified_at: null, url: null}
        - {id: d1, kind: data_source, title: Plans, modified_at: null, url: null}
        - {id: p2, kind: page, title: "", modified_at: null, url: null}
      total: null
      next_cursor: c2

  - name: Markdown is read with the version that has it
    tool: read_page
    arguments: {page_id: p1}
    exchanges:
      - request: {method: GET, path: /v1/pages/p1/markdown, headers: {notion-version: "2026-03-11"}}
        reply:
          body: {object: page_markdown, id: p1, markdown: "# Launch", truncated: false}
    result: {markdown: "# Launch", truncated: false}

  - name: an edit replaces passages, and never the page
    tool: edit_page
    arguments: {page_id: p1, edits: [{old_str: May, new_str: June}]}
    exchanges:
      - request:
          method: PATCH
          path: /v1/pages/p1/markdown
          headers: {notion-version: "2026-03-11"}
          body: {type: update_content, update_content: {content_updates: [{old_str: May, new_str: June}]}}
        reply:
          body: {id: p1, markdown: June}
    result: {page_id: p1}

  - name: a plain title becomes rich text
    tool: create_page
    arguments: {parent_id: p1, title: Risks}
    exchanges:
      - request:
          method: POST
          path: /v1/pages
          body: {parent: {page_id: p1}, properties: {title: {title: [{text: {content: Risks}}]}}}
        reply:
          body: {id: p3, url: "https://notes.test/p3"}
    result: {page_id: p3, url: "https://notes.test/p3"}

  - name: the last page of rows has no cursor
    tool: query_rows
    arguments: {data_source_id: d1}
    exchanges:
      - request: {method: POST, path: /v1/data_sources/d1/query, body: {page_size: 20}}
        reply:
          body: {results: [{id: p1, properties: {Done: {checkbox: true}}}], next_cursor: null}
    result: {items: [{page_id: p1, properties: {Done: {checkbox: true}}}], total: null, next_cursor: null}

  - name: a plain comment becomes rich text
    tool: add_comment
    arguments: {page_id: p1, text: Agreed}
    exchanges:
      - request: {method: POST, path: /v1/comments, body: {parent: {page_id: p1}, rich_text: [{text: {content: Agreed}}]}}
        reply:
          body: {id: m1}
    result: {comment_id: m1}

  - name: any kind of block can be appended, with styled text
    tool: patch_block_children
    arguments:
      block_id: b1
      children: &blocks [{type: to_do, to_do: {rich_text: [{text: {content: Pay}, annotations: {bold: true}}]}}]
    exchanges:
      - request: {method: PATCH, path: /v1/blocks/b1/children, body: {children: *blocks}}
        reply: {body: {object: list}}
    result: {object: list}
