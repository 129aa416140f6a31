// Package web shows the answers of package analysis in a browser: as the pages
// of a [Server], and as one file by [WriteReport]. Both come from the same
// templates, and fetch nothing from elsewhere.
//
// A page reads its URL into the options of an analysis, calls it and renders the
// result. Every view is complete HTML; the script only saves reloads and zooms the chart.
//
// Text from a heap is secret and untrusted. It reaches a page only through
// html/template, under a content security policy that allows nothing inline.
package web
