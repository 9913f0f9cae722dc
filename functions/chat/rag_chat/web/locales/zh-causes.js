// The server's causes and warnings, by their English wording. The first that fits is used, each {} in order.

export default {
  // Kinds of file
  "Unsupported file type .{}: {}.": "不支持 .{} 文件：{}。",
  "Unsupported file type: it is not a known kind of document, nor text in a known encoding.":
    "不支持此文件：它既不是已知格式的文档，也不是已知编码的文本。",
  "Unsupported file type: it is from Word 95 or earlier. Save it as .docx.":
    "不支持 Word 95 及更早的格式，请另存为 .docx。",
  "Unsupported file type: it is a binary workbook (.xlsb). Save it as .xlsx.":
    "不支持二进制工作簿（.xlsb），请另存为 .xlsx。",
  "Unsupported file type: save it in a current Office format or as PDF.":
    "不支持此文件，请另存为较新的 Office 格式或 PDF。",
  "Unsupported file type: it is not a Word, Excel or PowerPoint file.":
    "不支持此文件：它不是 Word、Excel 或 PowerPoint 文件。",
  "Unsupported file type: {}.": "不支持此文件：{}。",
  "it is an image, and text recognition (OCR) is not available": "它是图片，而本系统不提供文字识别（OCR）",
  "it is an archive. Unpack it and add the files": "它是压缩包，请解压后再添加",
  "it is audio or video": "它是音频或视频",
  "it is not a document": "它不是文档",
  "it holds keys or certificates": "它包含密钥或证书",
  "save the message as .eml": "请将邮件另存为 .eml",
  "export it as PDF": "请导出为 PDF",
  "it is only a link. Download the document and add that": "它只是一个链接，请下载文档后再添加",
  "save it as .xlsx": "请另存为 .xlsx",

  // Locked, empty or damaged
  "The file is protected by a password. Save a copy without one.": "文件有密码保护，请另存一份没有密码的副本。",
  "The PDF is protected by a password. Save a copy without one.": "PDF 有密码保护，请另存一份没有密码的副本。",
  "The message is encrypted or sealed (S/MIME or PGP). Save a decrypted copy.":
    "邮件已加密（S/MIME 或 PGP），请保存解密后的副本。",
  "The book is encrypted (DRM). Add a copy without protection.": "电子书有 DRM 保护，请添加没有保护的副本。",
  "The object is archived in Glacier. Restore it, then retry.": "文件已归档到 Glacier，请恢复后重试。",
  "The file is empty.": "文件是空的。",
  "The file has no text.": "文件中没有文字。",
  "The file is damaged or incomplete, and cannot be opened.": "文件已损坏或不完整，无法打开。",
  "The PDF is damaged or incomplete, and cannot be opened.": "PDF 已损坏或不完整，无法打开。",
  "The file is damaged or of an unusual kind ({}).": "文件已损坏或格式特殊（{}）。",
  "The file is damaged: it is named .{} but holds {}.": "文件已损坏：扩展名是 .{}，内容却是{}。",
  "a web page, perhaps from a failed download": "网页（可能是下载失败）",
  "something else": "其他格式",
  "The file is damaged: {} could not be read.": "文件已损坏：{}无法读取。",
  "The file is damaged: sheet {} is missing.": "文件已损坏：缺少工作表 {}。",
  "The book is damaged: chapter {} could not be read.": "电子书已损坏：章节 {} 无法读取。",
  "The reader crashed on this file, which is probably damaged or too large.": "读取时崩溃，文件可能已损坏或过大。",
  "Reading the file took longer than {} seconds. It is damaged or too complex to read.":
    "读取超过 {} 秒，文件已损坏或过于复杂。",

  // Limits
  "The file is too large: {} MiB, and the limit is {} MiB. Split it.": "文件过大：{} MiB，上限为 {} MiB，请拆分。",
  "The file is too large: {} {}, and the limit is {}. Split it.": "文件过大：共 {} {}，上限为 {}，请拆分。",
  "The file is too large: over {} characters. Split it.": "文件过大：超过 {} 个字符，请拆分。",
  "The file is too large: it has over {} parts.": "文件过大：内部超过 {} 个部件。",
  "The file is too large: it unpacks to over {} MiB. Split it.": "文件过大：解压后超过 {} MiB，请拆分。",
  "The file is too large: reading it needs over {} MiB of memory. Split it.":
    "文件过大：读取需要超过 {} MiB 内存，请拆分。",
  "The file is too large to read in the memory available. Split it.": "文件过大，内存不足以读取，请拆分。",
  "The file is too large or too deeply nested ({}). Split it.": "文件过大或嵌套过深（{}），请拆分。",
  "The workbook is too large: over {} cells. Split it, or save it as CSV.":
    "工作簿过大：超过 {} 个单元格，请拆分或另存为 CSV。",
  "The file gives {} chunks; it must give 1 to {}.": "文件被分成 {} 个片段，允许的范围是 1 到 {}。",
  "The file's content is nested too deeply.": "文件内容嵌套过深。",
  "The JSON is nested more than {} levels deep.": "JSON 嵌套超过 {} 层。",
  "Files are nested in one another more than {} deep.": "文件互相嵌套超过 {} 层。",
  "A message attached more than {} deep was not read.": "嵌套超过 {} 层的附件邮件未读取。",

  // What was left out
  "The PDF is a scan with no text layer, and text recognition (OCR) is not available.":
    "此 PDF 是没有文字层的扫描件，而本系统不提供文字识别（OCR）。",
  "The PDF is a dynamic (XFA) form, which only Adobe's reader shows. Print it to PDF.":
    "此 PDF 是只有 Adobe 阅读器能显示的动态（XFA）表单，请将它打印为 PDF。",
  "There is only a scan or picture on {}, and text recognition (OCR) is not available.":
    "{}只有扫描件或图片，而本系统不提供文字识别（OCR）。",
  "There are only pictures on {}, and text recognition (OCR) is not available.":
    "{}只有图片，而本系统不提供文字识别（OCR）。",
  "It holds only pictures, and text recognition (OCR) is not available.":
    "其中只有图片，而本系统不提供文字识别（OCR）。",
  "The fonts on {} do not say which characters they draw, so text there may be wrong or missing.":
    "{}的字体缺少字符映射，那里的文字可能有误或缺失。",
  "The layout of {} could not be analysed, so its tables and columns may be out of order.":
    "无法分析{}的版面，其中的表格和分栏可能顺序有误。",
  "Embedded objects, such as charts or equations, were not read from this old format.":
    "此旧格式中嵌入的图表、公式等对象未读取。",
  "The page's content seems to be loaded by scripts or frames. Print it to PDF instead.":
    "网页内容似乎由脚本或框架加载，请改为打印成 PDF。",
  "Sheet {} has {} formula(s) with no saved result, shown as formulas. Open and save the file in a spreadsheet program.":
    "工作表 {} 有 {} 个公式没有保存结果，已按公式显示。请用表格软件打开并保存一次。",
  "Line {} has an unmatched quotation mark, so its cells may be misplaced.": "第 {} 行的引号不成对，单元格可能错位。",
  "The file is not valid JSON (line {}: {}), so it was read as plain text.":
    "文件不是有效的 JSON（第 {} 行：{}），已按纯文本读取。",
  "{} character(s) are not valid {} and are shown as \ufffd.": "有 {} 个字符不是有效的 {}，显示为 \ufffd。",
  "The file mixes UTF-8 with {}, first on line {}. Save it as UTF-8.":
    "文件混用了 UTF-8 和 {}（始于第 {} 行），请另存为 UTF-8。",
  "The encoding is uncertain: the text was read as {} but may be {}. Save it as UTF-8.":
    "编码无法确定：已按 {} 读取，但也可能是 {}。请另存为 UTF-8。",
  "Attachment {} is damaged and was not read.": "附件 {} 已损坏，未读取。",
  "Attachment {} was not read. {}": "附件 {} 未读取。{}",
  "Embedded file {} was not read. {}": "嵌入的文件 {} 未读取。{}",
  "Attachment {}: {}": "附件 {}：{}",
  "Embedded file {}: {}": "嵌入的文件 {}：{}",
  "Chapter {}: {}": "章节 {}：{}",
  "And {} more warnings.": "另有 {} 条警告。",
  "pages {} and more": "第 {} 等页",
  "pages {}": "第 {} 页",
  "page {}": "第 {} 页",
  "slides {} and more": "第 {} 等张幻灯片",
  "slides {}": "第 {} 张幻灯片",
  "slide {}": "第 {} 张幻灯片",
  pages: "页",
  slides: "张幻灯片",

  // Metadata
  "In the metadata file: {}": "元数据文件：{}",
  "The metadata file was ignored: {}.": "元数据文件已忽略：{}。",
  "it is larger than {} MiB": "它超过了 {} MiB",
  "it is not valid JSON (line {}, column {}: {})": "它不是有效的 JSON（第 {} 行第 {} 列：{}）",
  "it is nested too deeply": "它嵌套过深",
  "it is not JSON text": "它不是 JSON 文本",
  "it must be a JSON object, such as {}": "它必须是 JSON 对象，例如 {}",
  "its metadataAttributes must be a JSON object": "其中的 metadataAttributes 必须是 JSON 对象",
  "The metadata field {} was ignored: it has no value of its stated type.":
    "元数据字段 {} 已忽略：它没有所声明类型的值。",
  "The front matter is not a list of `name: value` lines, so it was kept as text.":
    "文件头（front matter）不是“名称: 值”的形式，已作为正文保留。",
  "The front matter could not be read ({}), so it was kept as text.":
    "无法读取文件头（front matter）：{}。已作为正文保留。",
  "Some metadata is too long or too deeply nested to filter on: {}.": "部分元数据过长或嵌套过深，无法用于筛选：{}。",
  "Metadata {}: {} could be day or month first, so it is kept as text. Use YYYY-MM-DD.":
    "元数据 {}：无法确定 {} 是日在前还是月在前，已作为文本保留。请使用 YYYY-MM-DD。",

  // Passing faults
  "Gave up after repeated attempts. {}": "多次尝试均未成功。{}",
  "Could not be read again, so its earlier reading stays searchable. {}": "重新读取失败，之前的内容仍可搜索。{}",
  "The worker crashed or timed out.": "处理程序崩溃或超时。",
  "The document was not finished after {} rounds.": "经过 {} 轮仍未处理完。",
  "Chunks that were written never became searchable.": "已写入的片段始终无法搜索到。",
  "Searched by keywords only. {}": "仅按关键词搜索。{}",
  "Not reranked. {}": "未重排。{}",
  "Many documents are being indexed, so some matches may be missing.": "有许多文档正在建立索引，结果可能不全。",
  "That document has changed since it was found. Search again.": "该文档在找到之后已更改，请重新搜索。",
  "The {} did not answer in time.": "{}响应超时。",
  "The {} cannot be reached.": "无法连接{}。",
  "The {} answered 401: {}. Store one with `agentic-rag config secret`.":
    "{}返回 401：{}。请用 `agentic-rag config secret` 保存密钥。",
  "no API key is stored": "尚未保存 API 密钥",
  "the API key was refused": "API 密钥被拒绝",
  "The {} answered {}": "{}返回 {}",
  "embedding model": "嵌入模型",
  reranker: "重排模型",
  model: "模型",
  "OpenSearch cannot be reached.": "无法连接 OpenSearch。",
  "OpenSearch did not answer within {} s.": "OpenSearch 在 {} 秒内没有响应。",
};
