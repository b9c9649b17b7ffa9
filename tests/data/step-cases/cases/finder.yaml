id: finder
tier: T4
author: model
prompt: >-
  A field "Search" sets query. List the people whose name holds it, in any case of letters. A button "Clear" is shown only while there
  is a query, and empties it.
context: { people: [Ann Lee, Bo Chan, Cy Ray] }
state: { query: "" }
steps:
  - { type: selector_visible, selector: { role: button, name: Clear }, value: false }
  - { type: selector_texts, selector: { role: listitem }, values: [Ann Lee, Bo Chan, Cy Ray] }
  - { type: after_type, selector: { label: Search }, value: CH }
  - { type: selector_texts, selector: { role: listitem }, values: [Bo Chan] }
  - { type: after_click, selector: { role: button, name: Clear } }
  - { type: selector_count, selector: { role: listitem }, count: 3 }
  - { type: selector_value, selector: { label: Search }, value: "" }
hidden:
  - context: { people: [Di Fox] }
    steps:
      - { type: selector_texts, selector: { role: listitem }, values: [Di Fox] }
