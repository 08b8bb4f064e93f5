"""Reading the files that users give: photos, folders, manifests, spreadsheets and dates."""
