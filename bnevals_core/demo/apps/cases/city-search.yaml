id: city-search
kind: app
tier: T5
author: model
prompt: >-
  Build a search with a field labelled "City". Once the user has stopped typing for 300 ms, it calls findCities with
  the text, and shows each name that comes back as a list item. Replies can arrive out of order, and one for text that
  the field no longer holds must never be shown. An empty field shows no items, and calls nothing.
context:
  cities: [Lima, Lisbon, Lagos, Oslo]
functions:
  findCities:
    doc: promises the names that start with the text
    js: >-
      (text) => new Promise((resolve) => setTimeout(
      () => resolve(cities.filter((city) => city.toLowerCase().startsWith(text.toLowerCase()))),
      text.length === 1 ? 2000 : 200))
steps:
  - { type: selector_texts, selector: { role: listitem }, values: [] }
  - { type: after_type, selector: { label: City }, value: l }
  - { type: after_wait, ms: 100 }
  - { type: handler_called, name: findCities, count: 0 }
  - { type: after_wait, ms: 300 }
  - { type: after_type, selector: { label: City }, value: i }
  - { type: after_wait, ms: 3000 }
  - { type: handler_called, name: findCities, count: 2, args: [li] }
  - { type: selector_texts, selector: { role: listitem }, values: [Lima, Lisbon] }
hidden:
  - context:
      cities: [Perth, Porto, Quito]
    steps:
      - { type: after_type, selector: { label: City }, value: por }
      - { type: after_wait, ms: 1000 }
      - { type: selector_texts, selector: { role: listitem }, values: [Porto] }
      - { type: after_input, selector: { label: City }, value: "" }
      - { type: after_wait, ms: 1000 }
      - { type: selector_texts, selector: { role: listitem }, values: [] }
      - { type: handler_called, name: findCities, count: 1 }
  - steps:
      - { type: after_type, selector: { label: City }, value: li }
      - { type: after_wait, ms: 250 }
      - { type: after_type, selector: { label: City }, value: s }
      - { type: after_wait, ms: 150 }
      - { type: selector_texts, selector: { role: listitem }, values: [] }
