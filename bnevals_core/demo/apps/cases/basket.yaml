id: basket
kind: app
tier: T2
author: model
prompt: >-
  Show a basket as a list, with an item for each of lines. An item has the product's name, a number field labelled
  "Quantity" and a button "Remove". An element with the role status reads like "Total: $21.50", with two decimals, and
  follows every change. Shipping is added to the total while the goods come to less than freeFrom. Once no item is
  left, the status reads "Your basket is empty".
context:
  lines:
    - { id: 1, name: Green tea, price: 4.5, quantity: 2 }
    - { id: 2, name: Teapot, price: 18, quantity: 1 }
  shipping: 5
  freeFrom: 36
steps:
  - { type: selector_text, selector: { role: status }, value: "Total: $32.00" }
  - { type: after_input, selector: { label: Quantity, within: { role: listitem, text: Green tea } }, value: "4" }
  - { type: selector_text, selector: { role: status }, value: "Total: $36.00" }
  - { type: after_click, selector: { role: button, text: Remove, within: { role: listitem, text: Teapot } } }
  - { type: selector_text, selector: { role: status }, value: "Total: $23.00" }
  - { type: selector_value, selector: { label: Quantity }, value: "4" }
  - { type: after_click, selector: { role: button, text: Remove } }
  - { type: selector_text, selector: { role: status }, value: Your basket is empty }
hidden:
  - context:
      lines:
        - { id: 7, name: Whisk, price: 3.25, quantity: 1 }
        - { id: 8, name: Bowl, price: 6, quantity: 3 }
      shipping: 2
      freeFrom: 25
    steps:
      - { type: selector_text, selector: { role: status }, value: "Total: $23.25" }
      - { type: selector_value, selector: { label: Quantity, within: { role: listitem, text: Bowl } }, value: "3" }
      - { type: after_input, selector: { label: Quantity, within: { role: listitem, text: Bowl } }, value: "4" }
      - { type: selector_text, selector: { role: status }, value: "Total: $27.25" }
