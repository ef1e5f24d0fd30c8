// Package manual reads the repository's Markdown files as GitHub does, so that tests can hold them to the product.
// The tests find the pages themselves, so a page can be added, moved or renamed without changing them.
package manual

import (
	"bytes"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// Page is one Markdown file. Its Name is a path from the repository's root.
type Page struct {
	Name, Source string
	Anchors      map[string]bool
	Links        []string
	Code         []Code
}

// Code is a block, or inline code, which has no Language.
type Code struct {
	Language, Text string
	Line           int
}

// Files lists the repository's files and folders, but for hidden ones and what a build leaves.
func Files(repository fs.FS) (files, folders []string, err error) {
	err = fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Type().IsRegular():
			files = append(files, name)
		case !entry.IsDir():
		case name == "bin" || entry.Name() == "node_modules" || name != "." && name != ".github" && entry.Name()[0] == '.':
			return fs.SkipDir
		default:
			folders = append(folders, name)
		}
		return nil
	})
	return files, folders, err
}

// Pages reads every Markdown file.
func Pages(repository fs.FS) ([]Page, error) {
	files, _, err := Files(repository)
	if err != nil {
		return nil, err
	}
	var pages []Page
	for _, name := range files {
		if strings.HasSuffix(name, ".md") {
			source, err := fs.ReadFile(repository, name)
			if err != nil {
				return nil, err
			}
			pages = append(pages, parse(name, source))
		}
	}
	return pages, nil
}

var (
	markdown      = goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough)).Parser()
	htmlAttribute = regexp.MustCompile(`\s(id|name|href|src)="([^"]*)"`)
	// GitHub keeps letters, marks, numbers and connectors of any script, and drops other punctuation, the Chinese kind too.
	notInAnchor = regexp.MustCompile(`[^\p{L}\p{M}\p{Nd}\p{Nl}\p{Pc} -]`)
)

func parse(name string, source []byte) Page {
	page := Page{Name: name, Source: string(source), Anchors: map[string]bool{}}
	lineAt := func(offset int) int { return 1 + bytes.Count(source[:offset], []byte("\n")) }
	_ = ast.Walk(markdown.Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			page.addHeading(plainText(node, source))
		case *ast.Link:
			page.Links = append(page.Links, string(node.Destination))
		case *ast.Image:
			page.Links = append(page.Links, string(node.Destination))
		case *ast.RawHTML:
			page.addHTML(node.Segments.Value(source))
		case *ast.HTMLBlock:
			page.addHTML(node.Lines().Value(source))
		case *ast.CodeSpan:
			if first, found := node.FirstChild().(*ast.Text); found {
				page.Code = append(page.Code, Code{Text: strings.ReplaceAll(plainText(node, source), "\n", " "), Line: lineAt(first.Segment.Start)})
			}
		case *ast.FencedCodeBlock, *ast.CodeBlock:
			if lines := node.Lines(); lines.Len() > 0 {
				block := Code{Text: string(lines.Value(source)), Line: lineAt(lines.At(0).Start)}
				if fenced, is := node.(*ast.FencedCodeBlock); is {
					block.Language = string(fenced.Language(source))
				}
				page.Code = append(page.Code, block)
			}
		}
		return ast.WalkContinue, nil
	})
	return page
}

func plainText(node ast.Node, source []byte) string {
	if leaf, is := node.(*ast.Text); is {
		return string(leaf.Value(source))
	}
	var all strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all.WriteString(plainText(child, source))
	}
	return all.String()
}

func (p *Page) addHeading(title string) {
	first := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title), ""), " ", "-")
	anchor := first
	for repeat := 1; p.Anchors[anchor]; repeat++ {
		anchor = fmt.Sprintf("%s-%d", first, repeat)
	}
	p.Anchors[anchor] = true
}

func (p *Page) addHTML(html []byte) {
	for _, attribute := range htmlAttribute.FindAllStringSubmatch(string(html), -1) {
		if attribute[1] == "id" || attribute[1] == "name" {
			p.Anchors[attribute[2]] = true
		} else {
			p.Links = append(p.Links, attribute[2])
		}
	}
}
