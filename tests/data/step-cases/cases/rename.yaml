id: rename
tier: T4
author: model
prompt: >-
  A heading shows title, beside a button "Rename". That puts a field "Title" in their place, which starts with the title. Enter makes
  the text the title, unless it is empty. Escape keeps the old one. Either brings the heading back.
state: { title: Notes, editing: false }
steps:
  - { type: selector_visible, selector: { label: Title }, value: false }
  - { type: after_click, selector: { role: button, name: Rename } }
  - { type: after_input, selector: { label: Title }, value: Plans }
  - { type: after_press, selector: { label: Title }, key: Enter }
  - { type: selector_text, selector: { role: heading }, value: Plans }
  - { type: after_click, selector: { role: button, name: Rename } }
  - { type: selector_value, selector: { label: Title }, value: Plans }
  - { type: after_press, selector: { label: Title }, key: x }
  - { type: after_press, selector: { label: Title }, key: Escape }
  - { type: selector_text, selector: { role: heading }, value: Plans }
  - { type: after_click, selector: { role: button, name: Rename } }
  - { type: after_input, selector: { label: Title }, value: "" }
  - { type: after_press, selector: { label: Title }, key: Enter }
  - { type: selector_text, selector: { role: heading }, value: Plans }
  - { type: after_click, selector: { role: button, name: Rename } }
  - { type: selector_visible, selector: { role: heading }, value: false }
