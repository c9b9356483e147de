package console

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// download asks for an object as an output of a job, as a browser's download does.
func (b tab) download(id, bucket, name string) (status int, header http.Header, content string) {
	b.t.Helper()
	address := b.base + "/jobs/" + id + "/download?" + url.Values{"bucket": {bucket}, "name": {name}}.Encode()
	request, err := http.NewRequestWithContext(b.ctx, http.MethodGet, address, nil)
	expect.NoError(b.t, err)
	response, err := http.DefaultClient.Do(request)
	expect.NoError(b.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	expect.NoError(b.t, err)
	return response.StatusCode, response.Header, string(body)
}

func outputsOpenSafely(t *testing.T, c *harness.Chute, b tab) {
	var picture bytes.Buffer
	expect.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 320, 90))))
	const markup = `<html><u id="made">report</u>`
	files := map[string]string{
		"plot.png": picture.String(), "page.html": markup, "drawing.svg": `<svg><u id="made"/></svg>`, "fake.png": markup,
		`解析 "#1"?.txt`: "odd name", "long.txt": strings.Repeat("line\n", 20_000) + "the end", "data.bin": "\x00\x01\x02",
		"body.csv": "BMI,age\n", "bar.log": "1%\b\b2% done\n",
	}
	c.Upload("gs://chute-results/safe/dir/earlier.txt", "another job's")
	wait, open := gate(t)
	const fields = `staging: copy; outputs: {DIR: gs://chute-results/safe/dir/, TABLES: "gs://chute-results/safe/tables/*.csv"}`
	id := c.Submit(script(fields, wait+`; echo a,b > "${TABLES%/*}/a.csv"`))
	c.AwaitState(id, api.Running, api.ReasonStarted)
	for name, content := range files {
		c.Upload("gs://chute-results/safe/dir/"+name, content)
	}
	c.Upload("gs://chute-results/safe/dir-beside.txt", "private")
	c.Upload("gs://chute-results/safe/tables/b.txt", "private")
	c.Upload("gs://chute-inbox/safe/dir/page.html", "private")
	b.visit("/jobs/" + id)
	open()
	b.await("#outputs", "a.csv", "plot.png", "left out: 1")
	b.lacks("#outputs", "earlier.txt", "beside", "b.txt")
	b.fits("outputs")

	previews := evaluate[map[string]string](b,
		"Object.fromEntries([...document.querySelectorAll('a.file')].map((a) => [a.textContent, a.getAttribute('href')]))")
	for name, want := range map[string]string{
		"page.html": markup, "fake.png": markup, "drawing.svg": "<svg>", `解析 "#1"?.txt`: "odd name",
		"long.txt": "only the start", "data.bin": "no preview", "a.csv": "a,b", "body.csv": "BMI,age", "bar.log": "done",
	} {
		b.visit(previews[name])
		b.await("#preview", want)
		b.lacks("#preview", "the end")
		expect.Equal(t, "elements made of a file", len(b.texts("#made, #preview img")), 0)
	}
	b.visit(previews["plot.png"])
	expect.Equal(t, "the width of the picture", evaluate[int](b, "document.querySelector('#preview img').naturalWidth"), 320)
	b.fits("preview")

	for name, want := range files {
		status, header, content := b.download(id, "chute-results", "safe/dir/"+name)
		wantType := "application/octet-stream"
		if name == "plot.png" {
			wantType = "image/png"
		}
		isSaved := strings.HasPrefix(header.Get("Content-Disposition"), "attachment; filename")
		if status != http.StatusOK || content != want || header.Get("Content-Type") != wantType || !isSaved {
			t.Errorf("%s came with the status %d, %d of its %d bytes, and %v", name, status, len(content), len(want), header)
		}
	}
	for _, object := range []string{
		"chute-results/safe/dir-beside.txt", "chute-results/safe/dir/../dir-beside.txt", "chute-results/safe/dir/earlier.txt",
		"chute-results/safe/tables/b.txt", "chute-inbox/safe/dir/page.html", "chute-results/safe/dir/", "/",
	} {
		bucket, name, _ := strings.Cut(object, "/")
		if status, _, _ := b.download(id, bucket, name); status != http.StatusNotFound {
			t.Errorf("%s is not an output, and has the status %d", object, status)
		}
	}
}

func listingsAreBounded(t *testing.T, c *harness.Chute, b tab) {
	outputs := []string{"A: gs://chute-results/many/a/"}
	for i := range 21 {
		outputs = append(outputs, fmt.Sprintf("B%02d: gs://chute-results/many/b%d/", i, i))
	}
	id := c.Submit(script("outputs: {"+strings.Join(outputs, ", ")+"}", `for i in $(seq 53); do echo > "$A/$i"; done`))
	c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)
	b.visit("/jobs/" + id)
	b.await("#outputs", "And 3 more", "chute fetch "+id, "1 to 20 of 22")
	expect.Equal(t, "files listed", len(b.texts("#outputs .file")), 50)
	b.follow("#outputs [rel=next]")
	b.await("#outputs", "B20", "21 to 22 of 22")
	expect.Equal(t, "the status", b.visit("/jobs/"+id+"/outputs?outputs=-1"), http.StatusBadRequest)
}
