name: array
key: k
image: alpine
script: echo "$WORD"
array: {tasks: [{env: {WORD: a}}, {env: {WORD: b}}]}
