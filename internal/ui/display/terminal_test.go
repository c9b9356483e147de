package display

import "testing"

func TestPlainLine(t *testing.T) {
	for line, want := range map[string]string{
		"\x1b[1;31mred\x1b(B\x1b[m":                          "red",
		"\x1b[38:2::255:0:0mred\x1b[4:3m":                    "red",
		"\x1b]8;;http://a.test/\x1b\\link\x1b]8;;\x1b\\ end": "link end",
		"\x1b]8;;file:///解析/é\alink\x1b]8;;\a":               "link",
		"\x1b]0;title\a\x1b[?25ltext":                        "text",
		"10%\r50%\r\x1b[K100%\r":                             "100%",
		"1/3\b\b\b2/3\b\b\b":                                 "2/3",
		"from Windows\r":                                     "from Windows",
		"caf\xe9 \x9b ok":                                    "caf\uFFFD \uFFFD ok",
		"解析\t✜ done":                                         "解析\t✜ done",
		"cut short\x1b[3":                                    "cut short",
	} {
		if got := PlainLine(line); got != want {
			t.Errorf("PlainLine(%q) = %q, want %q", line, got, want)
		}
	}
}
