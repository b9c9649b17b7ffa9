id: loader
tier: T4
author: model
prompt: >-
  A button "Load" calls load, and is disabled while loading. A status reads "Loading" then, and otherwise like "2 orders". Each order is
  an item like "Tea: $4.50". If error is set, an alert shows it.
state: { loading: false, orders: [], error: "" }
context: { reply: [{ name: Tea, total: 4.5 }, { name: Jam, total: 3 }] }
functions:
  load:
    js: |
      () => {
        loading.set(true);
        setTimeout(() => { reply ? orders.set(reply) : error.set('Offline'); loading.set(false); }, 500);
      }
    doc: fetches the orders
steps:
  - { type: selector_texts, selector: { role: alert }, values: [] }
  - { type: after_click, selector: { role: button, name: Load } }
  - { type: selector_text, selector: { role: status }, value: Loading }
  - { type: selector_count, selector: "button:disabled", count: 1 }
  - { type: after_wait, ms: 500 }
  - { type: selector_texts, selector: { role: listitem }, values: ["Tea: $4.50", "Jam: $3.00"] }
  - { type: selector_text, selector: { role: status }, value: 2 orders }
hidden:
  - context: { reply: null }
    steps:
      - { type: after_click, selector: { role: button, name: Load } }
      - { type: after_wait, ms: 500 }
      - { type: selector_texts, selector: { role: alert }, values: [Offline] }
  - state: { error: Slow }
    steps:
      - { type: selector_texts, selector: { role: alert }, values: [Slow] }
