def check(input_text, expected, output):
    return int(output) >= int(expected)
