version: 1
name: figma
description: Figma files, images and comments
spec:
  url: https://raw.githubusercontent.com/figma/rest-api-spec/af94bebd8a00bdf5cd24a4a4dc65d9e7ee95e6ec/openapi/openapi.yaml
  sha256: 5f2ac2822f4d4d1326ec5c9ebffe943d3cd450c0b2fcbf0177c6c88de1b7e676

auth:
  pat: {type: token, name: X-Figma-Token}
  oauth:
    type: oauth2
    flow: browser
    scheme: OAuth2
    ask: [client_secret]
    redirect_uri: http://localhost:8976/callback
    scope_separator: ","
    scopes: ["current_user:read", "file_content:read", "file_comments:read", "file_comments:write", "projects:read"]

# Figma refuses a bad token with 403, as it does a missing permission.
response:
  errors:
    AUTH_REQUIRED: status() == `403` && (err == 'Invalid token' || err == 'Token expired')
  message: err || message

include: all
check: {tool: whoami}

tools:
  whoami:
    operation: getMe
    description: Show whose login this is.
    output_mapping: {user_id: id, name: handle, email: email}

  get_file:
    operation: getFile
    description: Show a file's title, when it last changed, and its pages with their top-level frames.
    only_mapped: true
    input_mapping:
      file_id: &file_id {to: path.file_key, description: "The key in the file's URL, after /design/ or /file/."}
    # A whole document can run to hundreds of megabytes.
    fixed: {query.depth: 2}
    output_mapping:
      title: name
      modified_at: lastModified
      version: version
      pages: "document.children[].{node_id: id, name: name, frames: children[].{node_id: id, name: name}}"
    guidance: Pass a node_id to get_nodes for its contents, or to render_nodes for a picture.

  get_nodes:
    operation: getFileNodes
    description: Read the layers, text and styles of some nodes in a file.
    only_mapped: true
    input_mapping:
      file_id: *file_id
      node_ids: &node_ids {to: query.ids, description: "Comma-separated, such as 1:2,1:3."}
      depth: {to: query.depth, default: 2, description: How many levels of children to include.}
    output_mapping: values(nodes)[].document

  render_nodes:
    operation: getImages
    description: Render nodes as images, and give a URL for each.
    only_mapped: true
    input_mapping: {file_id: *file_id, node_ids: *node_ids, format: query.format, scale: query.scale}
    output_mapping: images
    guidance: A null URL means that the node has nothing to render.

  list_project_files:
    operation: getProjectFiles
    description: List the files in a project.
    only_mapped: true
    input_mapping: {project_id: path.project_id}
    output_mapping: "files[].{file_id: key, title: name, modified_at: last_modified}"

  list_comments:
    operation: getComments
    description: List a file's comments.
    only_mapped: true
    input_mapping: {file_id: *file_id}
    output_mapping: >-
      comments[].{comment_id: id, reply_to: parent_id, author: user.handle, text: message,
      created_at: created_at, resolved_at: resolved_at}

  add_comment:
    operation: postComment
    description: Comment on a file, or reply to a comment.
    only_mapped: true
    input_mapping: {file_id: *file_id, text: body.message, reply_to: body.comment_id}
    output_mapping: {comment_id: id, created_at: created_at}
