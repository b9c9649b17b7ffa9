id: tasks
kind: app
tier: T3
author: model
prompt: >-
  Build a list of tasks that survives a reload of the page. On the first visit it holds the titles in firstTasks, none
  of them done. Each is a list item that holds only a checkbox labelled with its title. Pressing Enter in the field
  labelled "New task" adds its text at the end and empties the field, unless the text is blank. The button "Clear done"
  removes the ticked tasks. An element with the role status reads like "2 left", counting those that are not ticked.
context:
  firstTasks: [Water the plants]
steps:
  - { type: selector_text, selector: { role: status }, value: 1 left }
  - { type: after_type, selector: { label: New task }, value: Pay rent }
  - { type: after_press, key: Enter }
  - { type: selector_value, selector: { label: New task }, value: "" }
  - { type: selector_text, selector: { role: status }, value: 2 left }
  - { type: selector_texts, selector: { role: listitem }, values: [Water the plants, Pay rent] }
  - { type: after_check, selector: { label: Water the plants }, value: true }
  - { type: after_reload }
  - { type: selector_value, selector: { label: Water the plants }, value: true }
  - { type: after_click, selector: { role: button, text: Clear done } }
  - { type: selector_texts, selector: { role: listitem }, values: [Pay rent] }
  - { type: selector_text, selector: { role: status }, value: 1 left }
  - { type: after_check, selector: { label: Pay rent }, value: true }
  - { type: after_click, selector: { role: button, text: Clear done } }
  - { type: after_reload }
  - { type: selector_text, selector: { role: status }, value: 0 left }
hidden:
  - context:
      firstTasks: [Book the dentist, Call Sam]
    steps:
      - { type: after_type, selector: { label: New task }, value: "  " }
      - { type: after_press, key: Enter }
      - { type: selector_texts, selector: { role: listitem }, values: [Book the dentist, Call Sam] }
      - { type: after_check, selector: { label: Call Sam }, value: true }
      - { type: selector_text, selector: { role: status }, value: 1 left }
      - { type: selector_value, selector: { label: Book the dentist }, value: false }
      - { type: after_check, selector: { label: Call Sam }, value: false }
      - { type: selector_text, selector: { role: status }, value: 2 left }
