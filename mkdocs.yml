INHERIT: generators/ulpgen/site/theme.yml

site_name: ulpgen
site_description: Floating-point intrinsic semantics and compiler conformance tests

# The hook makes the reference pages from the watched specs, and adds them to `nav`.
hooks: [generators/ulpgen/site/hooks.py]
watch: [specs]

nav:
  - Home: index.md
  - Manual:
      - Guides:
          - getting-started.md
          - write-a-test.md
          - add-an-intrinsic.md
          - c-tests.md
          - running.md
          - compositions.md
          - known-bugs.md
          - reference.md
          - upstreaming.md
          - site.md
      - Reference:
          - language.md
          - language-tests.md
          - cases.md
          - folding.md
          - latitude.md
          - cli.md
          - glossary.md
          - architecture.md
          - figures.md
