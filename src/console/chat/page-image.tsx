import type { ComponentChildren } from 'preact'
import { useEffect, useRef, useState } from 'preact/hooks'
import type { PageImage } from '../../wire/tools.ts'

/** Draws on a canvas, because the content security policy allows no `data:` or `blob:` image. */
export function PageCanvas({
  image,
  label,
}: {
  image: PageImage
  label: string
}): ComponentChildren {
  const canvasRef = useRef<HTMLCanvasElement>(null)
  const [isZoomed, setIsZoomed] = useState(false)
  useEffect(() => {
    const bytes = Uint8Array.from(atob(image.data), (character) => character.charCodeAt(0))
    createImageBitmap(new Blob([bytes], { type: image.mediaType })).then((bitmap) => {
      const canvas = canvasRef.current
      if (!canvas) return
      canvas.width = bitmap.width
      canvas.height = bitmap.height
      canvas.getContext('2d')?.drawImage(bitmap, 0, 0)
    })
  }, [image.data])
  return (
    <div class="page-image">
      <button
        type="button"
        aria-label="Zoom the page"
        aria-pressed={isZoomed}
        onClick={() => setIsZoomed(!isZoomed)}
      >
        <canvas ref={canvasRef} role="img" aria-label={label} />
      </button>
    </div>
  )
}
