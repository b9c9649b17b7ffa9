# Eight model-written cases of five to ten steps, each with a right answer.
- id: todo
  state:
    draft: ""
    todos: [{ id: 1, title: Milk, done: true }, { id: 2, title: Tea, done: false }]
  functions:
    add: { js: "() => { todos.set([...todos(), { id: todos().length + 1, title: draft(), done: false }]); draft.set('') }" }
    toggle: { js: "(id) => todos.set(todos().map((todo) => (todo.id === id ? { ...todo, done: !todo.done } : todo)))" }
    remove: { js: "(id) => todos.set(todos().filter((todo) => todo.id !== id))" }
    left: { js: "() => todos().filter((todo) => !todo.done).length" }
  steps:
    - { type: selector_count, selector: { role: listitem }, count: 2 }
    - { type: after_type, selector: { label: New todo }, value: Jam }
    - { type: after_press, key: Enter }
    - { type: selector_value, selector: { label: New todo }, value: "" }
    - { type: selector_text, selector: { role: status }, value: 2 left }
    - { type: after_check, selector: { role: checkbox, name: Jam }, value: true }
    - { type: after_click, selector: { role: button, name: Remove, within: { role: listitem, text: Tea } } }
    - { type: selector_count, selector: { role: listitem }, count: 2 }
    - { type: selector_text, selector: { role: status }, value: 0 left }
  answer: |
    <form @submit="$event.preventDefault(); add()">
      <label>New todo <input :value="draft()" @input="draft.set($el.value)"></label> <button>Add</button>
    </form>
    <ul><template @for="todo of todos(); track todo.id"><li>
      <label><input type="checkbox" :checked="todo.done" @change="toggle(todo.id)"> {{ todo.title }}</label>
      <button @click="remove(todo.id)">Remove</button>
    </li></template></ul>
    <p role="status">{{ left() }} left</p>

- id: dialog
  context: { name: notes.txt }
  handlers: [erase]
  steps:
    - { type: selector_visible, selector: { role: dialog }, value: false }
    - { type: after_click, selector: { role: button, name: Delete } }
    - { type: selector_text, selector: { role: heading }, value: "Delete notes.txt?" }
    - { type: after_press, key: Escape }
    - { type: selector_focused, selector: { role: button, name: Delete } }
    - { type: after_click, selector: { role: button, name: Delete } }
    - { type: after_click, selector: { role: button, name: Confirm } }
    - { type: handler_called, name: erase, count: 1 }
  answer: |
    <button @click="$el.nextElementSibling.showModal()">Delete</button>
    <dialog><h2>Delete {{ name }}?</h2><form method="dialog"><button @click="erase()">Confirm</button></form></dialog>

- id: filter
  context: { drinks: [Green tea, Coffee, Black tea, Cocoa, Water] }
  state: { query: "" }
  functions:
    found: { js: "() => drinks.filter((drink) => drink.toLowerCase().includes(query()))" }
  steps:
    - { type: selector_count, selector: { role: listitem }, count: 5 }
    - { type: after_type, selector: { label: Search }, value: tea }
    - { type: selector_texts, selector: { role: listitem }, values: [Green tea, Black tea] }
    - { type: after_type, selector: { label: Search }, value: s }
    - { type: selector_visible, selector: { text: Nothing found } }
    - { type: after_click, selector: { role: button, name: Clear } }
    - { type: selector_count, selector: { role: listitem }, count: 5 }
  answer: |
    <label>Search <input :value="query()" @input="query.set($el.value)"></label> <button @click="query.set('')">Clear</button>
    <ul><template @for="drink of found(); track drink"><li>{{ drink }}</li></template></ul>
    <template @if="found().length === 0"><p>Nothing found</p></template>

- id: table
  context:
    people: [{ name: Bo, age: 9 }, { name: Cy, age: 30 }, { name: Ann, age: 41 }]
  state: { column: name }
  functions:
    sorted: { js: "() => [...people].sort((a, b) => (a[column()] < b[column()] ? -1 : 1))" }
  steps:
    - { type: selector_texts, selector: { role: cell }, values: [Ann, "41", Bo, "9", Cy, "30"] }
    - { type: after_click, selector: { role: button, name: Age } }
    - { type: selector_texts, selector: { role: cell }, values: [Bo, "9", Cy, "30", Ann, "41"] }
    - { type: selector_text, selector: "th[aria-sort=ascending]", value: Age }
    - { type: after_click, selector: { role: button, name: Name } }
    - { type: selector_text, selector: "th[aria-sort=ascending]", value: Name }
  answer: |
    <table>
      <thead><tr>
        <th :aria-sort="column() === 'name' && 'ascending'"><button @click="column.set('name')">Name</button></th>
        <th :aria-sort="column() === 'age' && 'ascending'"><button @click="column.set('age')">Age</button></th>
      </tr></thead>
      <tbody><template @for="person of sorted(); track person.name">
        <tr><td>{{ person.name }}</td><td>{{ person.age }}</td></tr>
      </template></tbody>
    </table>

- id: tabs
  context:
    pages: [{ title: Plan, text: Free }, { title: Bills, text: None due }, { title: Team, text: Only you }]
  state: { current: 0 }
  steps:
    - { type: selector_text, selector: { role: tabpanel }, value: Free }
    - { type: after_click, selector: { role: tab, name: Bills } }
    - { type: selector_text, selector: { role: tabpanel }, value: None due }
    - { type: after_press, key: ArrowRight }
    - { type: selector_focused, selector: { role: tab, name: Team } }
    - { type: selector_attribute, selector: { role: tab, name: Team }, name: aria-selected, value: "true" }
    - { type: selector_text, selector: { role: tabpanel }, value: Only you }
  answer: |
    <div role="tablist"><template @for="page of pages; track page.title">
      <button role="tab" :aria-selected="current() === $index ? 'true' : 'false'" @focus="current.set($index)"
              @keydown="$event.key === 'ArrowRight' && $el.nextElementSibling.focus()">{{ page.title }}</button>
    </template></div>
    <div role="tabpanel">{{ pages[current()].text }}</div>

- id: sign-up
  state: { email: "", touched: false, agreed: false }
  handlers: [register]
  steps:
    - { type: after_type, selector: { label: Email }, value: mo }
    - { type: after_press, key: Tab }
    - { type: selector_text, selector: { role: alert }, value: Enter an email address }
    - { type: after_input, selector: { label: Email }, value: mo@example.org }
    - { type: selector_count, selector: { role: alert }, count: 0 }
    - { type: after_check, selector: { label: I agree }, value: true }
    - { type: after_click, selector: { role: button, name: Sign up } }
    - { type: handler_called, name: register, count: 1, args: [mo@example.org] }
  answer: |
    <form @submit="$event.preventDefault(); register(email())">
      <label>Email <input @input="email.set($el.value)" @blur="touched.set(true)"></label>
      <template @if="touched() && !email().includes('@')"><p role="alert">Enter an email address</p></template>
      <label><input type="checkbox" @change="agreed.set($el.checked)"> I agree</label>
      <button :disabled="!agreed()">Sign up</button>
    </form>

- id: order
  context:
    prices: { Small: 3, Large: 5 }
  state: { size: Small, quantity: 1 }
  steps:
    - { type: selector_text, selector: { role: status }, value: "Total: 3" }
    - { type: after_click, selector: { role: button, name: More } }
    - { type: selector_text, selector: { role: status }, value: "Total: 6" }
    - { type: after_select, selector: { role: combobox, name: Size }, value: Large }
    - { type: selector_text, selector: { role: status }, value: "Total: 10" }
  answer: |
    <select aria-label="Size" @change="size.set($el.value)"><option>Small</option><option>Large</option></select>
    <button @click="quantity.set(quantity() + 1)">More</button>
    <output>Total: {{ prices[size()] * quantity() }}</output>

- id: pages
  context: { rows: [Ash, Birch, Cedar, Elm, Fir] }
  state: { page: 0 }
  steps:
    - { type: selector_texts, selector: { role: listitem }, values: [Ash, Birch] }
    - { type: after_click, selector: { role: button, name: Next } }
    - { type: selector_texts, selector: { role: listitem }, values: [Cedar, Elm] }
    - { type: after_click, selector: { role: button, name: Next } }
    - { type: selector_texts, selector: { role: listitem }, values: [Fir] }
    - { type: selector_text, selector: { role: status }, value: Page 3 }
    - { type: after_click, selector: { role: button, name: Previous } }
    - { type: selector_texts, selector: { role: listitem }, values: [Cedar, Elm] }
    - { type: selector_text, selector: { role: status }, value: Page 2 }
    - { type: selector_count, selector: { role: button }, count: 2 }
  answer: |
    <ol><template @for="row of rows.slice(page() * 2, page() * 2 + 2); track row"><li>{{ row }}</li></template></ol>
    <button :disabled="page() === 0" @click="page.set(page() - 1)">Previous</button>
    <span role="status">Page {{ page() + 1 }}</span>
    <button :disabled="page() === 2" @click="page.set(page() + 1)">Next</button>
