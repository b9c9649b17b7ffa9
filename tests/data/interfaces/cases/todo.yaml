id: todo
tier: T4
author: model
tags: [forms, lists]
prompt: |
  A todo list. A field labelled "New todo" shows draft, and a button "Add" adds it, as does Enter.
  Each todo is a list item with a checkbox labelled by its title, and a button whose name is "Remove" and the title.
  A status says "N left".
state:
  draft: ""
  todos:
    - { id: 1, title: Milk, done: true }
    - { id: 2, title: Tea, done: false }
functions:
  add:
    js: |
      () => {
        todos.set([...todos(), { id: Math.max(0, ...todos().map((todo) => todo.id)) + 1, title: draft(), done: false }]);
        draft.set('');
      }
    doc: adds the draft as a todo, and clears the draft
  toggle:
    js: "(id) => todos.set(todos().map((todo) => (todo.id === id ? { ...todo, done: !todo.done } : todo)))"
    doc: ticks or unticks a todo
  remove:
    js: (id) => todos.set(todos().filter((todo) => todo.id !== id))
    doc: removes a todo
  left:
    js: () => todos().filter((todo) => !todo.done).length
    doc: how many todos are not done
assertions:
  - { type: selector_count, selector: { role: listitem }, count: 2 }
  - { type: selector_value, selector: { role: checkbox, name: Milk }, value: true }
  - type: after_type
    selector: { label: New todo }
    value: Jam
    then:
      type: after_press
      key: Enter
      then:
        - { type: selector_value, selector: { label: New todo }, value: "" }
        - { type: selector_text, selector: { role: status }, value: 2 left }
  - type: after_check
    selector: { role: checkbox, name: Jam }
    value: true
    then: { type: selector_text, selector: { role: status }, value: 1 left }
  - type: after_click
    selector: { role: button, name: Remove Tea }
    then:
      - { type: handler_called, name: remove, args: [2] }
      - { type: selector_visible, selector: { role: checkbox, name: Tea }, value: false }
